"""Keeping the rows of a corpus that are like some examples.

``learning`` makes a model, ``lines`` chooses its line, and ``copying`` applies the two, as a
``Sieve``. ``planning`` joins the first two, and ``api`` all three.
"""
