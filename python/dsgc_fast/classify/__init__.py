"""The default classifier: from features and labels to a fitted ``Model``."""
