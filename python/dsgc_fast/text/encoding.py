from .corpus import EncodedCorpus as EncodedCorpus
from .corpus import Reading as Reading
