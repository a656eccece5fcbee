"""What turns Z into labels, clusters or coordinates."""
