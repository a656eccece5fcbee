from .vectors import word2vec_keys, write_word2vec

__all__ = ["word2vec_keys", "write_word2vec"]
