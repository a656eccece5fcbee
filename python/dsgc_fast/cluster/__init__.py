"""From the model layer to clusters."""
