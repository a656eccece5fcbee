"""``filter_corpus``: check the options, make or find the plan, and copy or look."""

import hashlib
import json
import logging
import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal, Unpack

from scipy.special import expit

from ... import __version__
from ...classify.model import ClassifierOptions
from ...classify.positive_unlabelled import UNINFORMED
from ...encoders.choice import EncoderOption, Identity, Machine, choose
from ...errors import InputError
from ...io.streams import FilePath, name_of
from ...labelling.answers import default_path
from ...labelling.asking import Teacher, check_budget, name_of_teacher
from ...loading import as_fitted
from ...progress import count, warn
from ...saved.classifier import save_classifier
from ...tables.columns import Role, has_column, listing, require_column
from ...tables.documents import Label
from ...tables.reader import as_source
from ...tables.source import NO_COLUMN, Source, SourceOptions
from ...tables.targets import check_outputs
from ...validation.options import check_int, is_auto
from ..folder import KEPT, OutputFolder, is_folder
from ..runner import Runner
from ..scoring import model_digest
from ..source import Corpus
from ..targets import check_targets
from .copying import Counts, copy_rows, select
from .examples import Texts, read_examples
from .learning import Examples
from .planning import FILTER_SAMPLE_SIZE, Goal, Plan, Planner
from .report import FilterReport
from .selector import Selector, check_fraction
from .teaching import Lesson, question_key
from .thresholds import check_recall

_log = logging.getLogger(__name__)


def filter_corpus(
    source: FilePath | Sequence[FilePath] | Source,
    *,
    like: Texts | None = None,
    unlike: Texts | None = None,
    about: str | Iterable[str] | None = None,
    model: object = None,
    keep_class: Label | None = None,
    recall: float | None = None,
    share: float | None = None,
    min_score: float | None = None,
    within: str | None = None,
    output: FilePath | None = None,
    rest: FilePath | None = None,
    save: FilePath | None = None,
    teacher: Teacher | None = None,
    budget: int | None = None,
    answers: FilePath | None = None,
    dry_run: bool = False,
    examples_column: str | Sequence[str] = (),
    examples_encoding: str = "utf-8",
    encoder: EncoderOption | None = None,
    distil: Literal["auto"] | int | None = "auto",
    sample_size: int = FILTER_SAMPLE_SIZE,
    random_state: int = 0,
    n_threads: int | None = None,
    scheduler: Any = None,
    rank: int = 0,
    world: int = 1,
    skip_damaged: bool = False,
    overwrite: bool = False,
    progress: bool | None = None,
    **options: Unpack[SourceOptions],
) -> FilterReport:
    """Copy the rows of a corpus that are like some examples, byte for byte, in constant memory.

    With no ``output``, it reports what it would keep of a sample. Messages spell the options as
    ``dsgc-fast filter`` does.

    Parameters
    ----------
    source
        Shards of JSON Lines, CSV or Parquet: a file, a folder, a glob, a URL or a list of them.
    like, unlike
        Examples of what is wanted, and of what is not: a list of texts, or the path of a ``.txt``
        file with one a line, of a table or of a folder. They may be rows of the corpus.
    about
        One or more descriptions of what is wanted, beside examples or in their place.
    model, keep_class
        In place of those: a fitted classifier or its file, and the class to keep, which is
        ``"keep"`` by default. With none of the next three, the rows of that class are kept.
    recall
        Keep at least this share of the wanted rows, with 95% confidence, if the examples are a
        random draw from them. 0.9 takes 29 examples. With a ``teacher``, five more start it off.
        If they are too few, random rows that it keeps stand in, for up to half of the budget.
    share, within
        Keep this share of the rows; or of the rows with each value of the field ``within``.
    min_score
        Keep the rows whose score, from 0 to 1, is higher. A model's score is its probability.
    output, rest
        The folders for the kept rows and for the others, with a shard for each shard. A run that
        was stopped resumes there. For a single shard they may be files.
    save
        A file for the learned filter: a classifier with the classes ``drop`` and ``keep``.
    teacher, budget, answers
        As for :func:`dsgc_fast.teach`: it judges sampled rows by the descriptions and five of the
        examples. A function returns ``True`` or ``"keep"`` for a wanted text, and ``False`` or
        ``"drop"`` for another. The answers' file is by default beside ``source``.
    dry_run
        Ask nothing and write nothing. The report has the prompt, the calls and the tokens.
    examples_column, examples_encoding
        The columns of text in a table of examples, and the encoding of the files of examples.
    encoder, distil
        A pretrained encoder, as for the classifier, and how many rows it reads: 3,000 by default.
        It is distilled into the model, and no other row is encoded.
    sample_size
        The rows to learn from, or fewer if their texts have over 1,500 bytes on average.
    n_threads, scheduler, rank, world, skip_damaged, overwrite, progress
        As for :func:`dsgc_fast.predict_corpus`.
    options
        How to read ``source``, as for :func:`dsgc_fast.read_documents`: ``text_column`` and others.
    """
    runner = Runner(
        n_threads=n_threads,
        scheduler=scheduler,
        rank=rank,
        world=world,
        skip_damaged=skip_damaged,
        overwrite=overwrite,
        progress=progress,
    )
    learning = {"like": like, "unlike": unlike, "about": about, "encoder": encoder, "save": save}
    if teacher is None and (budget is not None or answers is not None or dry_run):
        raise InputError("budget, answers and dry_run apply to a teacher; name one, or drop them")
    if teacher is not None and runner.world > 1:
        raise InputError(
            "each rank would pay the teacher; learn the filter once with --save, and give the "
            "ranks that file as --model"
        )
    _check_teaching(
        {name for name, x in (learning | {"teacher": teacher}).items() if x is not None},
        model,
        keep_class,
    )
    can_measure = like is not None or teacher is not None
    goal = _goal(recall, share, min_score, within, can_measure=can_measure, model=model)
    if distil != "auto" and encoder is None:
        raise InputError("--distil applies to an encoder; add --encoder auto")
    fitted: Any = None if model is None else as_fitted(model, ("classifier",))
    given = None if fitted is None else Selector.from_model(fitted, runner, keep_class, min_score)
    field = within if given is None or share is not None else given.field
    corpus = _open(as_source(source, options), fitted)
    if field is not None:
        field = _find_field(corpus, field, asked=within is not None)
        goal = goal._replace(within=within and field)
        if given is not None and given.group_thresholds is not None:
            given = replace(given, group_thresholds=given.group_thresholds._replace(field=field))
    read = [os.fspath(x) for x in (like, unlike, model) if isinstance(x, str | os.PathLike)]
    saved = os.fspath(save) if save else None
    outputs = _checked_outputs(corpus, output, rest, saved, read, runner)

    planner = Planner(
        corpus=corpus,
        runner=runner,
        goal=goal,
        field=field,
        seed=check_int("random_state", random_state, minimum=0, maximum=2**32 - 1),
        sample_size=check_int("sample_size", sample_size),
        only_sample=not (outputs or save),
    )
    settings = goal._asdict() | corpus.reading | {"version": __version__}
    if given is not None:
        make = partial(planner.for_model, given)
        settings |= {"model": model_digest(fitted, model), "class": given.column}
    else:
        columns = [examples_column] if isinstance(examples_column, str) else examples_column
        reading = columns, corpus.layout.text_columns, examples_encoding
        examples = Examples(
            read_examples("like", like, *reading),
            read_examples("unlike", unlike, *reading),
            read_examples("about", [about] if isinstance(about, str) else about, *reading),
        )
        lesson = None
        if teacher is not None:
            name = f"answers-{question_key(examples)}"
            path = os.fspath(answers or default_path(corpus.reader.source.nodes, name))
            _checked_outputs(corpus, output, rest, saved, read, runner, path)
            lesson = Lesson(
                teacher, planner.thinned(examples), goal.recall, check_budget(budget), path
            )
            if dry_run:
                return FilterReport(teaching=lesson.preview(planner.sample.documents.texts or ()))
            settings |= {"teacher": [name_of_teacher(teacher), lesson.budget]}
        elif goal.recall is not None:
            check_recall(goal.recall, len(examples.wanted))
        fitting = ClassifierOptions(
            encoder=encoder,
            distil=distil,
            random_state=planner.seed,
            n_threads=n_threads,
            progress=progress,
        )
        fitting.texts_to_encode()  # A wrong value is refused before the sample is drawn.
        make = partial(planner.from_examples, examples, fitting, lesson)
        settings |= {
            "examples": _digest(json.dumps(examples).encode()),
            "encoder": [_encoder_key(encoder), str(distil)],
            "sample": [planner.sample_size, planner.seed],
        }

    # The run uses what a file holds, so that the saved filter keeps the very same rows.
    if to_folder := bool(outputs and is_folder(outputs[0])):
        folder = OutputFolder(outputs[0])
        key, content = folder.keep(settings, corpus, runner, lambda: make().to_bytes())
    else:
        key, content = "", make().to_bytes()
    plan = Plan.from_bytes(content)
    identity = {"filter": _digest(json.dumps(settings).encode() + content), KEPT: key}
    del content
    if plan.mismatch:
        warn(
            f"{plan.mismatch}. Either the filter has learned the style of their source, and misses "
            "wanted rows, or such rows are very rare here. Read what it keeps, and add the rows "
            "that you want from that to the examples"
        )
    if recall is not None and (plan.threshold or 0) < UNINFORMED:
        warn(
            "an example is less like the others than any sampled row is, so only keeping every row "
            "shows that recall; check that each one is an example, or add more"
        )
    # A folder may yet be refused, and holds the filter anyway. Elsewhere a failure would lose it.
    if save and not to_folder:
        _save(plan, save)
    report = _apply(plan, plan.selector(given, runner), planner, outputs, identity)
    if save and to_folder:
        _save(plan, save)
    return report


def _apply(
    plan: Plan,
    selector: Selector,
    planner: Planner,
    outputs: Sequence[FilePath],
    identity: dict[str, str],
) -> FilterReport:
    run: dict[str, Any]
    if outputs:
        mapped = copy_rows(planner.corpus, selector, outputs, identity)
        tally = Counts.from_tally(mapped.tally)
        run = {"n_skipped": mapped.n_skipped, "complete": mapped.complete}
        run |= {"n_rows": mapped.n_rows, "n_corpus_rows": None}
    else:
        tally = select(selector, planner.sample.documents, planner.groups)[1]
        run = {"n_rows": len(planner.sample), "n_corpus_rows": planner.sample.n_rows}
    counts = tally.get("rows by value", {}).items()
    report = FilterReport(
        **run,
        n_kept=tally.get("kept", 0),
        min_score=None
        if plan.threshold is None or selector.field
        else float(expit(plan.threshold)),
        recall=plan.recall,
        mismatch=plan.mismatch,
        teaching=plan.teaching,
        within=selector.field,
        by_value={value: (tally["kept by value"][value], n) for value, n in counts},
        above=[text for _, text in tally.above],
        below=[text for _, text in tally.below],
        n_uninformed=tally.get("uninformed", 0),
    )
    if report.n_uninformed:
        columns = " and ".join(map(repr, planner.corpus.layout.text_columns))
        warn(
            f"no known word in {columns} in {report.n_uninformed:,} of "
            f"{count(report.n_rows, 'row')}, which were judged by nothing; if their text is in "
            "another field, give --text-column for each"
        )
    if (share := planner.goal.share) is not None and outputs and planner.runner.world == 1:
        miss = abs(report.n_kept - share * report.n_rows) - len(report.by_value) - 1
        if miss > min(share, 1 - share) * report.n_rows / 10:
            warn(
                f"it kept {report.share:.1%} of the rows and not {share:.1%}. Rows with the same "
                "score, such as copies and empty texts, are kept or dropped together, and a "
                "resumed run keeps its threshold for any new shards"
            )
    return report


def _check_teaching(given: set[str], model: object, keep_class: Label | None) -> None:
    """``given`` has the names of the options of learning that were set."""
    if model is not None and given:
        raise InputError(f"--model has learned already, so --{min(given)} does not apply; drop one")
    if model is None and not given & {"like", "about"}:
        raise InputError(
            "say what is wanted: --like with examples, --about with a description, or --model"
        )
    if model is None and keep_class is not None:
        raise InputError("keep_class names a class of a model; add --model, or drop it")


def _goal(
    recall: float | None,
    share: float | None,
    min_score: float | None,
    within: str | None,
    *,
    can_measure: bool,
    model: object,
) -> Goal:
    asked = {"recall": recall, "share": share, "min_score": min_score}
    values = {name: check_fraction(name, x) for name, x in asked.items() if x is not None}
    if len(values) > 1 or not (values or model is not None):
        raise InputError("say how much to keep, with one of --recall, --share and --min-score")
    if recall is not None and not can_measure:
        raise InputError("--recall is measured on examples; give them with --like, or use --share")
    if within is not None and share is None:
        raise InputError("--within keeps a share of each value's rows; give that with --share")
    return Goal(**values, within=within)


def _open(source: Source, fitted: object) -> Corpus:
    """Rows are copied whole, so no id, label or link is read."""
    unread = replace(source, id_column=NO_COLUMN, label_column=NO_COLUMN, link_by=(NO_COLUMN,))
    for name in "features", "keep_columns", "labels", "classes", "label_column", "edges", "link_by":
        if getattr(source, name) not in (None, (), NO_COLUMN, (NO_COLUMN,)):
            raise InputError(
                f"{name} does not apply to a filter, which reads texts and copies rows"
            )
    return Corpus.open(unread, fitted=fitted)


def _find_field(corpus: Corpus, name: str, *, asked: bool) -> str:
    """The corpus's spelling of a field that was ``asked`` for, or else is a model's."""
    table = corpus.reader.table
    if not has_column(table, name):
        advice = "Give --within one of those"
        if not asked:
            advice = (
                "The model has a threshold for each of its values; to use one, add --min-score 0.5"
            )
        raise InputError(f"{corpus.name} has no field {name!r}; {listing(table)}. {advice}")
    return table.columns[require_column(table, Role("field", (), None), name)]


def _checked_outputs(
    corpus: Corpus,
    output: FilePath | None,
    rest: FilePath | None,
    save: str | None,
    read: Sequence[str],
    runner: Runner,
    answers: str | None = None,
) -> list[FilePath]:
    if output is None and (rest is not None or runner.world > 1):
        raise InputError("--rest and --world need an output; give -o a folder")
    outputs = [each for each in (output, rest) if each is not None]
    files = [os.fspath(each) for each in outputs if not is_folder(each)]
    first, second = (*files, None, None)[:2]
    check_outputs([*corpus.reader.source.paths, *read], first, save, table=second, answers=answers)
    if outputs:
        check_targets(corpus, outputs, runner, [*read, save, answers])
    return outputs


def _save(plan: Plan, path: FilePath) -> None:
    assert plan.learned is not None
    save_classifier(plan.learned, path, documents=False)
    within = plan.group_thresholds and plan.group_thresholds.field
    held = f", a threshold for each common value of {within!r}," if within else ""
    note = " `predict` knows no such field, and uses one threshold for all rows." if within else ""
    if plan.learned and plan.learned.labelled_texts:
        note = f" It knows each unwanted example by a hash.{note}"
    _log.info(
        f"Saved the filter to {name_of(path)}. It holds the words that two or more texts share"
        f"{held} and their weights, but no text.{note}"
    )


def _encoder_key(option: EncoderOption | None) -> str:
    """What tells encoders apart: a name and a revision, or else an object's vectors."""
    if option is None or is_auto(option):
        return str(option)
    found = Identity.from_encoder(option, choose(option, (), Machine(None, 1, True)))
    return f"{found.name} {found.revision or _digest((found.probes.round(2) + 0).tobytes())}"


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
