"""The loop of asking for labels and fitting again, with a person or a teacher to answer."""
