from .corpus import FileOptions as FileOptions
