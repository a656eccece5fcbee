"""The page on which a person answers a ``Loop``'s questions. ``server`` needs the extra "label"."""
