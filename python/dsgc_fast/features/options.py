"""``FeatureOptions``: the options that every estimator has, as the caller gave them."""

import gc
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import wraps
from numbers import Integral
from typing import TYPE_CHECKING, Concatenate, Literal, NoReturn, ParamSpec, TypeAlias, TypeVar

import numpy as np

from ..devices import FullCardError, memory_errors
from ..encoders.choice import EncoderOption
from ..errors import InputError, InputTypeError
from ..filters import Filter
from ..graphs.word_graph import WordGraph
from ..progress import Progress, warn
from ..text.tfidf import TextSettings
from ..validation.options import check_int, is_auto
from .run import Run
from .walk import STILL, Custom, FilterBuilder, Powers, Walk

if TYPE_CHECKING:
    import torch

NodeFilter: TypeAlias = Literal["auto"] | int | FilterBuilder | None
WordFilter: TypeAlias = (
    Literal["auto", "ppmi"] | WordGraph | Callable[[tuple[str, ...]], WordGraph] | None
)
AttributeFilter: TypeAlias = WordFilter | Filter
Distil: TypeAlias = Literal["auto"] | int | None
Device: TypeAlias = "str | torch.device"
RandomState: TypeAlias = int | np.random.RandomState | np.random.Generator | None
Input = TypeVar("Input")
Result = TypeVar("Result")
Rest = ParamSpec("Rest")
Options = TypeVar("Options", bound="FeatureOptions")


@dataclass(frozen=True)
class Lost:
    """Stands for an option that a saved file did not hold. Any use of it says what to do."""

    name: str

    def __call__(self, *_: object) -> NoReturn:
        raise InputError(
            f"the model was fitted with a value of {self.name} that its file does not hold, such "
            f"as a function; give it back with set_params({self.name}=...)"
        )


@dataclass(frozen=True, kw_only=True)
class FeatureOptions:
    """``DSGCClassifier`` describes them. Each is checked by the method that reads it."""

    node_filter: NodeFilter = "auto"
    attribute_filter: AttributeFilter = "auto"
    features: TextSettings | None = None
    encoder: EncoderOption | None = None
    distil: Distil = "auto"
    device: Device = "auto"
    random_state: RandomState = 0
    n_threads: int | None = None
    progress: bool | None = None
    memory_limit: float | str | None = None

    @contextmanager
    def run(self, *, fitting: bool = True) -> Iterator[Run]:
        """The run of one call. Only a fit draws from ``random_state``."""
        n_threads = self.threads()
        with Progress(self.progress) as bar:
            rng = generator(self.random_state) if fitting else np.random.default_rng(0)
            yield Run(rng, n_threads, bar, self.device, memory_limit=self.memory_limit)

    def threads(self) -> int | None:
        """``n_threads``."""
        return None if self.n_threads is None else check_int("n_threads", self.n_threads)

    def check_not_lost(self) -> None:
        """Refuse to fit again with an option that a saved file did not hold."""
        for option in vars(self).values():
            if isinstance(option, Lost):
                option()

    def walk(self) -> Walk | None:
        """The walk that ``node_filter`` asks for, or ``None`` for "auto"."""
        option = self.node_filter
        if isinstance(option, Filter):
            raise InputTypeError(
                "node_filter is a Filter, which is tied to one graph; pass a function that builds "
                "it, such as lambda A: dsgc_fast.filters.random_walk(A, order=2)"
            )
        if isinstance(option, Integral):
            return Powers((check_int("node_filter", option, minimum=0),))
        if callable(option):
            return Custom(option)
        if not (option is None or is_auto(option)):
            raise InputError(
                "node_filter must be 'auto', None, an order of the random walk, or a function "
                f"from graph to filter; got {option!r}"
            )
        return STILL if option is None else None

    def restore(self, walk: Walk) -> Walk:
        """A fitted ``walk``, with ``node_filter`` in place of a function that its file lost."""
        lost = isinstance(walk, Custom) and isinstance(walk.build, Lost)
        return Custom(self.node_filter) if lost and callable(self.node_filter) else walk

    def text_settings(self, default: TextSettings) -> TextSettings:
        """``features``, or else ``default``, with ``fold="auto"`` decided."""
        settings = self.features or default
        if not is_auto(settings.fold):
            return settings
        # A word graph from elsewhere has the words of the plain tokeniser.
        return replace(settings, fold=isinstance(self.attribute_filter, str | None))

    def word_filter(self) -> WordFilter:
        """``attribute_filter``, for texts."""
        option = self.attribute_filter
        named = isinstance(option, str) and option in ("auto", "ppmi")
        if isinstance(option, Filter) or not (
            named or isinstance(option, WordGraph | None) or callable(option)
        ):
            raise InputError(
                "attribute_filter must be 'auto', None, 'ppmi', a WordGraph, a function from "
                f"vocabulary to WordGraph or, with a matrix X, a filter; got {option!r}"
            )
        return option

    def column_filter(self, n_columns: int) -> Filter | None:
        """``attribute_filter``, for a matrix."""
        if (option := self.attribute_filter) is None or is_auto(option):
            return None
        if not isinstance(option, Filter):
            raise InputError(
                f"attribute_filter={option!r} does not fit a matrix X, whose columns have no "
                "words; pass texts, or a filter in column order, such as graph.filter(vocabulary)"
            )
        if option.shape[0] != n_columns:
            raise InputError(
                f"attribute_filter has {option.shape[0]} rows, but X has {n_columns} columns; "
                "build it over X's columns, as graph.filter(vocabulary) does"
            )
        return option

    def texts_to_encode(self) -> Distil:
        """``distil``."""
        if isinstance(option := self.distil, str) and not is_auto(option):
            raise InputError(f"distil must be 'auto', None or a number of texts; got {option!r}")
        return option if isinstance(option, str | None) else check_int("distil", option)


def cpu_if_card_fills(
    fit: Callable[Concatenate[Input, Options, Rest], Result],
) -> Callable[Concatenate[Input, Options, Rest], Result]:
    """Under ``device="auto"``, start ``fit(documents, options, ...)`` again on the CPU."""

    @wraps(fit)
    def fit_anywhere(
        documents: Input, options: Options, /, *args: Rest.args, **kwargs: Rest.kwargs
    ) -> Result:
        try:
            with memory_errors():
                return fit(documents, options, *args, **kwargs)
        except FullCardError:
            if not is_auto(options.device):
                raise
        # The error's frames held the tensors until here.
        gc.collect()
        sys.modules["torch"].cuda.empty_cache()
        warn("the GPU ran out of memory, so the CPU does the work")
        return fit(documents, replace(options, device="cpu"), *args, **kwargs)

    return fit_anywhere


def generator(random_state: RandomState) -> np.random.Generator:
    """A generator for anything that scikit-learn takes as ``random_state``."""
    if isinstance(random_state, np.random.Generator):
        return random_state
    if random_state is None:  # NumPy's global state, which ``np.random.seed`` sets.
        return np.random.default_rng(np.random.randint(2**31))  # noqa: NPY002
    if isinstance(random_state, Integral):
        seed = check_int("random_state", int(random_state), minimum=0, maximum=2**32 - 1)
        random_state = np.random.RandomState(seed)
    if not isinstance(random_state, np.random.RandomState):
        raise InputError(
            f"random_state must be a whole number, a NumPy generator or None; got {random_state!r}"
        )
    return np.random.default_rng(random_state.randint(2**31))
