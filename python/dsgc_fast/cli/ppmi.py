"""``dsgc-fast ppmi``."""

import os
from collections.abc import Iterator
from itertools import filterfalse
from typing import TYPE_CHECKING, Any

import click

from ..errors import InputError
from ..progress import count
from .messages import note, progress, writing
from .options import Command, Whole, quiet_option, section
from .settings import TOKENIZERS, stop_word_set, threads_option

if TYPE_CHECKING:
    from ..graphs.word_graph import WordGraph

_corpus, _words, _pairs, _run = map(section, ("Corpus", "Words", "Pairs", "Running"))
_X = {"metavar": "X", "type": float}
_BATCH_ENTRIES = 2**18


@click.command(cls=Command, short_help="Find related words in a corpus of any size.")
@click.argument("corpus", nargs=-1, required=True)
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    help="Write the edges to a .csv, .tsv, .xlsx, .jsonl or .parquet file. "
    "The default is to print CSV, unless something is saved.",
)
@click.option("--save", metavar="FILE", help="Save the graph, for --attribute-filter or Python.")
@click.option(
    "--save-vectors",
    metavar="FILE",
    help="Write word vectors in word2vec's format: binary for a .bin file, else text.",
)
@click.option("--dimensions", type=Whole(1), help="Their length. [default: 100]")
@_corpus("--documents", type=click.Choice(["lines", "files"]), help="What one document is.")
@_corpus("--text-column", metavar="NAME", help="The column of a table that holds the text.")
@_corpus("--encoding", metavar="NAME", help="[default: utf-8]")
@_words("--max-vocab", type=Whole(1), help="Keep the N most frequent words. [default: 100000]")
@_words("--min-count", type=Whole(1), help="Keep the words that occur at least N times.")
@_words("--vocabulary", metavar="FILE", help="Keep just these words, one a line.")
@_words("--stop-words", metavar="CODES", multiple=True, help="Languages, such as en,de.")
@_words("--stop-words-file", metavar="FILE", help="More words to drop, one a line.")
@_words(
    "--tokenizer",
    type=click.Choice(list(TOKENIZERS)),
    default="words",
    help="'whitespace' splits only at spaces, and keeps case.",
)
@_words("--phrases", is_flag=True, help="Join pairs such as new_york into one word.")
@_pairs("--window", type=Whole(1), help="The greatest distance within a pair. [default: 20]")
@_pairs("--whole-document", is_flag=True, help="Pair all the words of a document.")
@_pairs("--weighting", type=click.Choice(["inverse_distance", "uniform"]), help="Add 1/d, or 1.")
@_pairs("--top-k", type=Whole(1), help="Keep each word's N strongest edges.")
@_pairs("--smoothing", **_X, help="The exponent of context smoothing, usually 0.75.")
@_pairs("--shift", **_X, help="Subtract ln X from each weight.")
@_pairs("--normalized", is_flag=True, help="Use normalised PMI.")
@_pairs("--min-pair-count", **_X, help="Give no edge to a pair that is counted less than X.")
@_run("--memory-limit", metavar="SIZE", help="Such as 2GB. [default: 3/4 of what is free]")
@_run("--temp-dir", metavar="DIR", help="For what does not fit in memory.")
@threads_option
@quiet_option
def ppmi(
    corpus: tuple[str, ...],
    output: str | None,
    save: str | None,
    save_vectors: str | None,
    dimensions: int | None,
    vocabulary: str | None,
    stop_words: tuple[str, ...],
    stop_words_file: str | None,
    tokenizer: str,
    whole_document: bool,
    threads: int | None,
    **given: Any,
) -> None:
    """Weigh each pair of words in CORPUS by its positive pointwise mutual information.

    CORPUS is text files with a document a line, folders with a document a file, tables or shards,
    globs or URLs of those, or - for standard input. The output has the columns source, target and
    weight, with each edge once.

    \b
    Example:
      dsgc-fast ppmi corpus.txt.gz --top-k 64 -o words.tsv
    """
    from ..graphs.ppmi import ppmi_graph
    from ..io.streams import iter_lines
    from ..tables.output import write_table
    from ..tables.targets import check_outputs

    if dimensions and not save_vectors:
        raise click.UsageError("--dimensions applies to --save-vectors.")
    check_outputs([*corpus, vocabulary, stop_words_file], output, save, vectors=save_vectors)
    options = {name: value for name, value in given.items() if value is not None}
    if whole_document and options.setdefault("window", None):
        raise InputError("--whole-document leaves no room for --window; drop one of them")
    if vocabulary:
        lines = iter_lines(vocabulary, options.get("encoding", "utf-8"))
        options["vocabulary"] = [word for line in lines if (word := line.strip())]
    if stop_words or stop_words_file:
        options["stop_words"] = stop_word_set(stop_words, stop_words_file, tokenizer)
    graph = ppmi_graph(
        _documents(corpus, options),
        tokenizer=TOKENIZERS[tokenizer],
        n_threads=threads,
        progress=progress(),
        **options,
    )
    note(
        f"Kept {count(len(graph.vocabulary), 'word')}; they leave out {graph.dropped_share:.1%} "
        f"of {count(graph.n_tokens or 0, 'token')}."
    )
    if save:
        graph.save(save)
    if save_vectors:
        size = dimensions or min(100, len(graph.vocabulary))
        graph.save_vectors(save_vectors, size, n_threads=threads, progress=progress())
    if output or not (save or save_vectors):
        with writing(output):
            write_table(output, _edges(graph))


def _documents(corpus: tuple[str, ...], options: dict[str, Any]) -> Any:
    from ..io.listing import expand
    from ..io.stores import is_url
    from ..io.streams import standard_input, text_codec
    from ..text.corpus import Files

    if "-" not in corpus:
        for entry in expand(filterfalse(is_url, corpus)):
            if not os.path.exists(entry.path):
                raise InputError(f"{entry.path} does not exist")
        return Files(corpus)
    if len(corpus) > 1 or "text_column" in options or options.get("documents") == "files":
        raise InputError("standard input must be the only corpus, with one document a line")
    encoding = text_codec(options.get("encoding", "utf-8"))
    return open(standard_input().fileno(), encoding=encoding, closefd=False)


def _edges(graph: "WordGraph") -> Iterator[dict[str, Any]]:
    """Each edge once, in batches of rows."""
    import numpy as np
    from scipy import sparse

    A, words = graph.adjacency, np.array(graph.vocabulary, dtype=object)
    step = max(1, _BATCH_ENTRIES * len(words) // max(A.nnz, 1))
    for start in range(0, len(words), step):
        upper = sparse.triu(A[start : start + step], k=start)
        sources, targets = words[upper.row + start].tolist(), words[upper.col].tolist()
        yield {"source": sources, "target": targets, "weight": upper.data}
