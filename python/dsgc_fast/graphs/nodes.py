"""Moved to ``tables.graph``."""

from ..tables.graph import link_matrix as link_matrix
from ..tables.graph import node_graph as node_graph
