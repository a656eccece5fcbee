"""One reader for each table format. All give a ``Table`` whose cells are text."""
