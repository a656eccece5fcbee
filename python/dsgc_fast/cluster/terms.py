from .naming import UNSPACED as UNSPACED
