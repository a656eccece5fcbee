from .neighbours import Anchors as Anchors
