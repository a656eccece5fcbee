from ..linalg.kmeans import groups_of as groups_of
from ..linalg.kmeans import means as means
