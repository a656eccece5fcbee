"""The paper's own method: a perceptron on Z, and spectral clustering."""
