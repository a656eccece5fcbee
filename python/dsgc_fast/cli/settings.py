"""The options that become a model's."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any, Literal

import click

from ..errors import InputError
from .messages import progress
from .options import AutoOr, Decorator, Whole, gather, quiet_option, section

if TYPE_CHECKING:
    from ..classify.model import ClassifierOptions
    from ..features.memory import Size, Targets
    from ..tables.documents import Documents

TOKENIZERS = {"words": None, "whitespace": str.split}
_NAMED_FILTERS = "auto", "ppmi", "none"


@dataclass(frozen=True, kw_only=True)
class Settings:
    paper: bool
    head: str = "auto"
    """Only the commands that classify have this option."""
    node_filter: str | int | None
    attribute_filter: str
    vectors: str | None
    encoder: str | None
    distil: str | int | None
    device: str
    seed: int
    threads: int | None
    memory_limit: str | None
    stop_words: tuple[str, ...]
    stop_words_file: str | None
    tokenizer: str
    text: dict[str, Any] = field(default_factory=dict)
    """The other options for text that were given, as fields of ``TextSettings``."""

    @property
    def paths(self) -> list[str | None]:
        """The files that an output must not replace."""
        graph = None if self.attribute_filter in _NAMED_FILTERS else self.attribute_filter
        return [graph, self.vectors, self.stop_words_file]

    def estimator_options(self, documents: "Documents") -> dict[str, Any]:
        """The fields of ``FeatureOptions``, which every model has."""
        from ..text.tfidf import PAPER_TEXT, TextSettings

        given, texts, features = self._text_options(), documents.texts is not None, None
        if not texts and (given or self.vectors or self.encoder):
            raise InputError(
                "--vectors, --encoder and the options for text do not apply to a matrix"
            )
        if self.paper and texts and documents.matrix is not None:
            raise InputError(
                "the paper's method reads texts or a matrix, but not both; "
                "drop --text-column, --features or --paper"
            )
        if texts and (given or self.paper):
            features = replace(PAPER_TEXT if self.paper else TextSettings(), **given)
        if self.distil != "auto" and not self.encoder:
            raise InputError("--distil applies to an encoder; add --encoder auto")
        return {
            "node_filter": 2 if self.paper and self.node_filter == "auto" else self.node_filter,
            "attribute_filter": self._attribute_filter(texts),
            "features": features,
            "encoder": self.encoder,
            "distil": self.distil,
            "device": self.device,
            "random_state": self.seed,
            "n_threads": self.threads,
            "progress": progress(),
            "memory_limit": self.memory_limit,
        }

    def classifier_options(
        self, documents: "Documents", class_weight: Literal["balanced"] | None = None
    ) -> "ClassifierOptions":
        """For labels from a file, where ``-1`` is a class."""
        from ..classify.model import ClassifierOptions

        if self.paper and documents.multilabel:
            raise InputError("the paper's method gives one label a document; drop --paper")
        if self.paper and self.head != "auto":
            raise InputError("the paper's method has a head of its own; drop --head or --paper")
        return ClassifierOptions(
            head="mlp" if self.paper else self.head,
            classes=documents.classes,
            multilabel=documents.multilabel,
            class_weight=class_weight,
            unlabelled=None,
            **self.estimator_options(documents),
        )

    def classifier_bytes(self, *, saved: bool = False) -> Callable[["Size", "Targets"], int]:
        """The estimate of a classifier's memory. ``saved`` is for a save with the documents."""
        from ..features.memory import TORCH, classifier_bytes, network_bytes

        if self.paper:
            return lambda size, targets: classifier_bytes(size, targets, streams=False) + TORCH
        default = partial(classifier_bytes, saved=saved)
        if self.head == "network":
            return lambda size, targets: default(size, targets) + network_bytes(size, targets)
        return default

    def _attribute_filter(self, texts: bool) -> Any:
        choice = self.attribute_filter
        if self.vectors:
            if choice != "auto":
                raise InputError("--vectors builds the attribute filter; drop --attribute-filter")
            from ..graphs.embedding import embedding_graph

            open(self.vectors, "rb").close()  # A wrong name fails before the work does.
            return partial(
                embedding_graph,
                self.vectors,
                random_state=self.seed,
                n_threads=self.threads,
                progress=progress(),
            )
        if choice == "auto" and self.paper and texts:
            return "ppmi"
        if choice in _NAMED_FILTERS:
            return None if choice == "none" else choice
        from ..loading import load

        try:
            return load(choice)
        except FileNotFoundError:
            raise InputError(
                f"--attribute-filter takes auto, none, ppmi or a saved word graph; got {choice!r}"
            ) from None

    def _text_options(self) -> dict[str, Any]:
        """All the fields of ``TextSettings`` that were given."""
        given = dict(self.text)
        if tokenizer := TOKENIZERS[self.tokenizer]:
            given["tokenizer"] = tokenizer
        if self.stop_words or self.stop_words_file:
            languages = self.stop_words or (["en"] if self.paper else [])
            given["stop_words"] = (
                stop_word_set(languages, self.stop_words_file, self.tokenizer) or None
            )
        return given


def stop_word_set(languages: Iterable[str], path: str | None, tokenizer: str) -> frozenset[str]:
    """The stop words of language codes, each maybe a list such as ``en,de``, and of a file."""
    from ..io.streams import iter_lines
    from ..text.stop_words import for_languages

    codes = [code.strip().lower() for value in languages for code in value.split(",")]
    listed = [word for line in iter_lines(path) for word in line.split()] if path else []
    codes = [code for code in codes if code != "none"]
    return for_languages(codes, segmented=TOKENIZERS[tokenizer] is not None).union(listed)


def _add_to_text(context: click.Context, option: click.Parameter, value: object) -> None:
    """Put a given value in ``Settings.text``. The name "normalize" is taken by ``embed``'s flag."""
    if value is not None:
        name = "normalize" if option.name == "unit_rows" else option.name
        context.params.setdefault("text", {})[name] = value


_method, _text, _run = map(section, ("Method", "Text", "Running"))
_setting = partial(_text, expose_value=False, callback=_add_to_text)


def _switch(name: str, help: str) -> Decorator:
    return _setting(f"--{name}/--no-{name}", default=None, help=help)


class_weight_option = _method(
    "--class-weight",
    type=click.Choice(["none", "balanced"]),
    callback=lambda _, __, value: None if value == "none" else value,
    help="'balanced' makes a rare class count as much as a common one.",
)
head_option = _method(
    "--head",
    type=click.Choice(["auto", "network"]),
    default="auto",
    help="'network' adds a small neural network, for many labels. Fitting it needs torch.",
)
_METHOD = (
    _method(
        "--encoder",
        metavar="auto|none|NAME|DIR",
        callback=lambda _, __, value: None if value == "none" else value,
        help="Add a pretrained sentence encoder, which is downloaded on first use.",
    ),
    _method(
        "--distil",
        type=AutoOr("none", minimum=1),
        default="auto",
        help="Encode N texts and derive the rest from their words. 'none' encodes them all.",
    ),
    _method(
        "--paper", is_flag=True, help="Use the DSGC paper's settings in place of each default."
    ),
    _method(
        "--node-filter",
        type=AutoOr("none", minimum=0),
        default="auto",
        help="G: the steps of averaging over linked documents.",
    ),
    _method(
        "--attribute-filter",
        metavar="auto|none|ppmi|FILE",
        default="auto",
        help="F: averaging over related words. FILE is a saved word graph.",
    ),
    _method(
        "--vectors",
        metavar="FILE",
        help="Relate words by GloVe, word2vec or fastText vectors, not by co-occurrence.",
    ),
)
_TEXT = (
    _text(
        "--stop-words",
        metavar="CODES",
        multiple=True,
        help="Languages whose commonest words are dropped, such as de,fr, or none. [default: none]",
    ),
    _text("--stop-words-file", metavar="FILE", help="Words to drop besides those, one a line."),
    _switch("keep-digits", "Keep tokens with digits, such as error codes, or not."),
    _switch("keep-single-letters", "Keep single Latin letters, or not."),
    _switch(
        "fold", "Treat the ways of writing a word as one, and split scripts with no spaces, or not."
    ),
    _switch("discount-repeats", "Count a signature or a template as less than one word, or not."),
    _switch("strip-html", "Read a text that is HTML as its visible text, or not."),
    _setting(
        "--max-features", type=Whole(1), help="Keep the N most frequent words. [default: 20000]"
    ),
    _setting(
        "--min-df",
        type=Whole(1),
        help="Keep the words that are in at least N documents. [default: 1]",
    ),
    _text(
        "--tokenizer",
        type=click.Choice(list(TOKENIZERS)),
        default="words",
        help="'whitespace' takes text that is already split into words, and keeps its case.",
    ),
    _switch("sublinear-tf", "Weigh a word by 1 + ln(count), or by its count."),
    _switch("use-idf", "Weigh rare words more, or not."),
    _switch("unit-rows", "Scale each document's features to length 1, or not."),
)


def _hold_threads(context: click.Context, _: click.Parameter, count: int | None) -> int | None:
    """Limit the readers too, which take no number of threads."""
    if count is not None:
        from threadpoolctl import threadpool_limits

        context.with_resource(threadpool_limits(count, "dsgc_fast"))
    return count


threads_option = _run(
    "--threads", type=Whole(1, 1024), callback=_hold_threads, help="[default: every usable core]"
)
sample_size_option = _run(
    "--sample-size",
    type=Whole(1),
    help="Fit on a uniform sample of N rows, besides any labelled ones. "
    "[default: all the rows, or past memory up to 100000]",
)
_RUNNING = (
    _run("--device", metavar="NAME", default="auto", help="auto, cpu, cuda or mps."),
    threads_option,
    _run(
        "--memory-limit",
        metavar="SIZE",
        help="The most that the fit may need, such as 8GB. Past it, NODES is sampled if it can be, "
        "and otherwise refused. [default: the free memory]",
    ),
    _run("--seed", type=Whole(0, 2**32 - 1), default=0),
    quiet_option,
)
settings_options = gather("settings", Settings, *_METHOD, *_TEXT, *_RUNNING)
