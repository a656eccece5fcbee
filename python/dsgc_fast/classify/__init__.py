"""From the model layer and labels to classes."""
