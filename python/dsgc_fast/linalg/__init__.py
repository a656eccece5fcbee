"""Dense linear algebra that the layers above share."""
