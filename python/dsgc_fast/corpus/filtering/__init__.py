"""Keeping the rows of a corpus that are like some examples.

``learning`` makes a model, ``thresholds`` says where to cut, and ``copying`` applies the two, as a
``Selector``. ``planning`` joins the first two, and ``api`` all three.
"""
