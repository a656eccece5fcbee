import copy
import io

import numpy as np
import pytest
import torch
from scipy import sparse
from torch.autograd import gradcheck, gradgradcheck
from torch.func import functional_call
from torch.testing import assert_close

import dsgc_fast as dsgc
from dsgc_fast import filters, nn
from dsgc_fast.filters.walks import word_filter
from tests.reference import filters as reference

pytestmark = pytest.mark.filterwarnings("ignore:Sparse .* tensor support is in beta")

N, M = 14, 11
RNG = np.random.default_rng(0)
X = torch.tensor(RNG.normal(size=(N, M)) * (RNG.random((N, M)) < 0.3))
# Not symmetric, so that a missing transpose shows.
F = filters.random_walk(reference.random_graph(M, 0, directed=True, density=0.4))
XF = X @ torch.tensor(F.toarray())
EDGES = torch.tensor(np.array(reference.random_graph(N, 1).nonzero()), dtype=torch.int64)

FORMS = {
    "dense": lambda: X,
    "coo": X.to_sparse_coo,
    "csr": X.to_sparse_csr,
    "csc": X.to_sparse_csc,
    "scipy": lambda: sparse.csr_array(X.numpy()),
    "lazy": lambda: dsgc.convolve(sparse.csr_array(X.numpy())),
}


@pytest.fixture(scope="module")
def pyg():
    import torch_geometric

    return torch_geometric


@pytest.mark.parametrize("device", [None, "cpu:0"])
@pytest.mark.parametrize("form", FORMS)
def test_the_layer_is_xfw_and_passes_gradcheck(form, device):
    layer = nn.AttributeLinear(F.to(device), 3, bias=True).double()
    torch.nn.init.normal_(layer.bias)
    x = FORMS[form]()
    assert_close(layer(x), XF @ layer.weight.T + layer.bias)

    def output(weight, bias):
        return functional_call(layer, {"weight": weight, "bias": bias}, (x,))

    assert gradcheck(output, (layer.weight, layer.bias))


@pytest.mark.parametrize(
    "build", [lambda A: word_filter(A, lazy=True), filters.autoregressive], ids=["words", "solve"]
)
def test_gradients_reach_x_and_have_gradients(build):
    layer = nn.AttributeLinear(build(reference.random_graph(M, 0)), 2).double()

    def output(x, weight):
        return functional_call(layer, {"weight": weight}, (x,))

    inputs = X[:3].clone().requires_grad_(), layer.weight
    assert gradcheck(output, inputs, fast_mode=True)
    assert gradgradcheck(output, inputs, fast_mode=True)
    assert gradcheck(lambda x: layer(x.to_sparse()), X[:3].add(9).requires_grad_(), fast_mode=True)


def test_the_layer_in_low_precision_and_in_a_file():
    layer = nn.AttributeLinear(F, 3)
    expected = layer(X.float().to_sparse_csr())
    assert (expected.dtype, list(layer.state_dict())) == (torch.float32, ["weight"])
    stream = io.BytesIO()
    torch.save(layer, stream)
    stream.seek(0)
    assert_close(torch.load(stream, weights_only=False)(X.float()), expected)
    with torch.autocast("cpu"):
        assert_close(layer(X.float()).float(), expected, atol=0.03, rtol=0)
    assert_close(layer.bfloat16()(X.bfloat16().to_sparse()).float(), expected, atol=0.03, rtol=0)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("GCNConv", {}),
        ("GATConv", {"heads": 2, "residual": True}),
        ("GATv2Conv", {"share_weights": True}),
        ("SAGEConv", {}),
        ("GraphConv", {}),
        ("GCN", {"num_layers": 2}),
        ("GAT", {"num_layers": 2}),
        ("GraphSAGE", {"num_layers": 2}),
    ],
)
def test_one_line_gives_a_pyg_model_xf(pyg, name, options):
    # Hidden layers as wide as the input show that only the first is changed.
    plain = getattr(pyg.nn, name)(M, M, **options).double()
    changed = nn.with_attribute_filter(copy.deepcopy(plain), F)
    results = plain(XF, EDGES), changed(X, EDGES)
    assert_close(*results)
    for result in results:
        result.square().sum().backward()
    assert_close(*({k: p.grad for k, p in m.named_parameters()} for m in (plain, changed)))
    before = copy.deepcopy(changed)
    changed.reset_parameters()
    plain.load_state_dict(changed.state_dict())
    assert_close(changed(X, EDGES), plain(XF, EDGES))
    assert not torch.allclose(changed(X, EDGES), before(X, EDGES))


def test_a_lazy_layer_takes_sparse_features(pyg):
    layer = nn.with_attribute_filter(pyg.nn.GCNConv(-1, 4), F).double()
    assert_close(layer(X.to_sparse_csr(), EDGES), layer(X, EDGES))


@pytest.mark.parametrize("form", ["dense", "coo", "csr"])
def test_the_transform(pyg, form):
    data = pyg.data.Data(x=FORMS[form](), edge_index=EDGES)
    assert_close(pyg.transforms.Compose([nn.AttributeFilter(F)])(data).x, XF)
    assert_close(data.x.to_dense(), X)


def test_the_transform_keeps_float32_on_a_mostly_empty_matrix(pyg):
    result = nn.AttributeFilter(F)(pyg.data.Data(x=torch.eye(M))).x
    assert_close(result, torch.tensor(F.toarray()).float())


def test_pygs_cache_notices_another_filter(pyg, tmp_path, recwarn):
    class Graphs(pyg.data.InMemoryDataset):
        processed_file_names = "data.pt"

        def process(self):
            self.save([self.pre_transform(pyg.data.Data(x=X))], self.processed_paths[0])

    def complains(G):
        Graphs(tmp_path, pre_transform=nn.AttributeFilter(G), log=False)
        return any("pre_transform" in str(warning.message) for warning in recwarn)

    F.save(tmp_path / "F")
    assert not complains(F)
    assert not complains(dsgc.load(tmp_path / "F"))
    assert complains(F.T)
    others = F, F.T, F**2, F @ F.T, *(filters.polynomial(F, [1, c]) for c in (1, 2)), np.eye(M)
    assert len({repr(nn.AttributeFilter(G)) for G in others}) == len(others)


def test_refusals(pyg):
    for layer, message in [
        (pyg.nn.SAGEConv(M, 3, aggr="max"), "aggr='mean'"),
        (pyg.nn.SAGEConv(M, 3, project=True), "without project"),
        (pyg.nn.ChebConv(M, 3, K=2), "got a ChebConv"),
        (pyg.nn.GCNConv(M + 1, 3), "takes 12 features"),
        (nn.with_attribute_filter(pyg.nn.GCNConv(M, 3), F), "already"),
    ]:
        with pytest.raises((ValueError, TypeError), match=message):
            nn.with_attribute_filter(layer, F)
    with pytest.raises(ValueError, match="X has 14 columns"):
        nn.AttributeLinear(F, 3)(X.T)
    with pytest.raises(ValueError, match=r"data\.x must be"):
        nn.AttributeFilter(F)(pyg.data.Data())


@pytest.mark.parametrize("bias", [False, True])
def test_a_folded_layer_is_a_linear_of_its_own_with_the_same_output(bias):
    layer = nn.AttributeLinear(F, 3, bias=bias).double()
    for parameter in layer.parameters():
        torch.nn.init.normal_(parameter)
    expected, folded = layer(X), layer.fold()
    for parameter in layer.parameters():
        torch.nn.init.zeros_(parameter)
    assert type(folded) is torch.nn.Linear
    assert_close(folded(X), expected)
    assert [parameter.requires_grad for parameter in folded.parameters()] == [True] * (1 + bias)
