"""The runtime beside sentence-transformers, on tiny random models of each layout."""

import json
import shutil
import sys

import numpy as np
import pytest

from dsgc_fast.encoders.choice import Machine, choose
from dsgc_fast.encoders.graph import quantise_weights
from dsgc_fast.errors import InputError
from dsgc_fast.progress import Progress

WORDS = ["query", ":", "the", "cat", "sat", "on", "a", "mat", "Dog", "dog", "ran"]
TEXTS = ["the cat sat", "a Dog ran", "cat", "the Dog sat on a mat", "unheard of", "a cat ran"]
WIDTH, MAX_TOKENS = 32, 12
CARD = '- Use "query: " prefix if you want to use embeddings as features, such as clustering.'


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def save_model(folder, *, family="Bert", pooling="mean", after="", dtype="float32", **options):
    """``after`` names the modules that follow the pooling."""
    import torch
    import transformers
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer import modules
    from tokenizers import Tokenizer, models, pre_tokenizers, processors

    ids = {word: id for id, word in enumerate(["<s>", "<pad>", "</s>", "<unk>", *WORDS])}
    tokenizer = Tokenizer(models.WordLevel(ids, "<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.BertProcessing(("</s>", 2), ("<s>", 0))
    wrapped = transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token="<pad>")
    wrapped.save_pretrained(folder / "plain")
    sizes = {"hidden_size": WIDTH, "intermediate_size": 48, "num_attention_heads": 4}
    config = getattr(transformers, f"{family}Config")(
        vocab_size=len(ids), num_hidden_layers=2, max_position_embeddings=20, **sizes
    )
    torch.manual_seed(0)
    network = getattr(transformers, f"{family}Model")(config)
    for name, weight in network.named_parameters():  # Biases and gains must count too.
        torch.nn.init.normal_(weight, float(name.endswith("LayerNorm.weight")), 0.2)
    network.save_pretrained(folder / "plain")
    reader = modules.Transformer(str(folder / "plain"), max_seq_length=MAX_TOKENS)
    steps = [reader, modules.Pooling(WIDTH, pooling)]
    for name in after.split():
        activation = {"tanh": torch.nn.Tanh(), "linear": torch.nn.Identity()}.get(name)
        dense = modules.Dense(WIDTH, WIDTH, bias=name == "tanh", activation_function=activation)
        steps.append(modules.Normalize() if name == "normalize" else dense)
    model = SentenceTransformer(modules=steps, device="cpu", **options)
    model.to(getattr(torch, dtype)).save(str(folder / "model"), create_model_card=False)
    return folder / "model"


def theirs(folder, texts=TEXTS, **options):
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(str(folder), device="cpu").float()
    return model.encode(texts, normalize_embeddings=True, **options)


def ours(folder, texts=TEXTS, *, int8=False, device=None):
    encoder = choose(folder, texts, Machine(device, 2, True))
    return (encoder if int8 or device else encoder.unquantised).vectors(texts, Progress(False))


@pytest.fixture(autouse=True)
def _no_cache(monkeypatch):
    monkeypatch.setenv("DSGC_VECTOR_CACHE", "off")


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return save_model(tmp_path_factory.mktemp("bert"))


@pytest.fixture
def folder(original, tmp_path):
    return shutil.copytree(original, tmp_path / "model")


LAYOUTS = {
    "as bge": {"pooling": "cls", "after": "normalize"},
    "as mdbr-leaf": {"after": "linear normalize"},
    "as LaBSE, normalised first": {"pooling": "cls", "after": "normalize tanh"},
    "XLM-R": {"family": "XLMRoberta"},
    "joined poolings": {"pooling": ("max", "mean_sqrt_len_tokens", "cls")},
    "a default prompt": {"prompts": {"own": "the mat : "}, "default_prompt_name": "own"},
    "bfloat16": {"dtype": "bfloat16"},
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_it_agrees_with_sentence_transformers_and_with_itself_in_any_batch(layout, tmp_path):
    folder = save_model(tmp_path, **LAYOUTS[layout])
    reference, together = theirs(folder), ours(folder, int8=True)
    np.testing.assert_allclose(ours(folder), reference, atol=5e-4)  # Vectors are kept in float16.
    assert (together * reference).sum(axis=1).min() > 0.995
    assert np.array_equal(together, [ours(folder, [text], int8=True)[0] for text in TEXTS])


def test_no_two_adjacent_weights_can_overflow_sixteen_bits():
    weight = np.random.default_rng(0).normal(size=(500, 64)).astype(np.float32)
    weight[0], weight[1], weight[2] = 1, -1, 0
    codes, scales = quantise_weights(weight)
    assert 255 * np.abs(codes.reshape(-1, 2).sum(axis=1, dtype=int)).max() < 2**15
    assert (np.abs(codes * scales[:, None] - weight) <= 0.501 * scales[:, None]).all()


def test_older_settings_with_lower_casing(folder):
    before = ours(folder)
    flags = {"pooling_mode_mean_tokens": True, "pooling_mode_cls_token": False}
    (folder / "1_Pooling/config.json").write_text(
        json.dumps(flags | {"embedding_dimension": WIDTH})
    )
    (folder / "sentence_bert_config.json").write_text(
        '{"max_seq_length": 9, "do_lower_case": true}'
    )
    np.testing.assert_allclose(ours(folder), theirs(folder), atol=5e-4)
    assert np.abs(ours(folder) - before).max() > 0.01


@pytest.mark.parametrize("device", [None, "cpu:0"])
def test_the_cards_prompt_goes_before_each_half_of_a_passage_that_is_too_long(folder, device):
    (folder / "README.md").write_text(CARD)
    halves = ["the cat sat on a mat", "a dog ran on the mat ran"]
    first, second, short = theirs(folder, [*halves, "cat"], prompt="query: ")
    expected = [(first + second) / np.linalg.norm(first + second), short]
    found = ours(folder, [" ".join(halves), "cat"], device=device)
    np.testing.assert_allclose(found, expected, atol=5e-4)


@pytest.mark.parametrize(
    ("file", "change", "reason"),
    [
        ("config.json", {"hidden_act": "relu"}, "hidden_act 'relu'"),
        ("1_Pooling/config.json", {"pooling_mode": "lasttoken"}, "lasttoken pooling"),
    ],
)
def test_other_models_need_sentence_transformers(folder, file, change, reason, monkeypatch):
    edit(folder / file, **change)
    np.testing.assert_allclose(ours(folder, int8=True), theirs(folder), atol=5e-4)
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(ModuleNotFoundError, match=rf"has {reason}.*dsgc-fast\[transformers\]"):
        ours(folder)


@pytest.mark.parametrize("file", ["modules.json", "1_Pooling/config.json"])
def test_pooling_is_never_guessed(folder, file):
    (folder / file).unlink()
    with pytest.raises(InputError, match=file.split("/")[-1]):
        ours(folder)


@pytest.mark.parametrize(
    "change", [{"num_hidden_layers": 3}, {"hidden_size": "wide"}, {"hidden_size": 0}]
)
def test_settings_that_do_not_fit_the_weights_name_their_folder(folder, change):
    edit(folder / "config.json", **change)
    with pytest.raises(InputError, match="cannot load the encoder in"):
        ours(folder)
