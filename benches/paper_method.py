"""The paper's classifier, at the paper's size of vocabulary."""

import dsgc_fast as dsgc

PAPER_VOCABULARY = {"20ng": 11_697, "wiki": 18_316}


def paper_method(name: str) -> dsgc.DSGCClassifier:
    features = dsgc.TextFeatures.paper(max_features=PAPER_VOCABULARY.get(name, 20_000))
    return dsgc.DSGCClassifier(
        node_filter=2, attribute_filter="ppmi", head="mlp", features=features
    )
