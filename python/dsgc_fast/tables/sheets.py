from .results import write_suspects, write_to_label

__all__ = ["write_suspects", "write_to_label"]
