"""From files to ``Documents``, and from ``Predictions`` to files."""
