# The public names. `__init__.py` reads this file, and loads each on first use.

from . import convolution as convolution
from . import diagnostics as diagnostics
from . import distributed as distributed
from . import filters as filters
from . import nn as nn
from . import report as report
from .classifier import DSGCClassifier as DSGCClassifier
from .classifier import evaluate as evaluate
from .classifier import suggest as suggest
from .clustering import DSGCClustering as DSGCClustering
from .convolution import convolve as convolve
from .corpus.filtering.api import filter_corpus as filter_corpus
from .corpus.predicting import predict_corpus as predict_corpus
from .embedding import DSGCEmbedding as DSGCEmbedding
from .errors import InputError as InputError
from .filters import Filter as Filter
from .graphs.counts import CooccurrenceCounts as CooccurrenceCounts
from .graphs.embedding import embedding_graph as embedding_graph
from .graphs.knn import knn_graph as knn_graph
from .graphs.knn import knn_search as knn_search
from .graphs.ppmi import cooccurrence as cooccurrence
from .graphs.ppmi import ppmi_graph as ppmi_graph
from .graphs.recall import knn_recall as knn_recall
from .graphs.text_gcn import text_gcn_graph as text_gcn_graph
from .graphs.transformer import KNNTransformer as KNNTransformer
from .graphs.word_graph import WordGraph as WordGraph
from .labelling.api import teach as teach
from .labelling.endpoint import EndpointTeacher as EndpointTeacher
from .loading import load as load
from .sparse import spmm as spmm
from .tables.documents import Documents as Documents
from .tables.graph import link_ids as link_ids
from .tables.groups import link_by as link_by
from .tables.predictions import Predictions as Predictions
from .tables.reader import iter_documents as iter_documents
from .tables.reader import read_documents as read_documents
from .text.features import TextFeatures as TextFeatures
from .text.phrases import find_phrases as find_phrases
from .validation.documents import WithVectors as WithVectors

__version__: str
