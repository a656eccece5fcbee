"""Class names that are no topic, such as "Other", or "not sports" beside "sports".

An encoder puts "not sports" next to "sports", and "Other" nowhere in particular, so such a name
is recognised by its words. It must consist of them: "other minerals" is a topic.
"""

from collections.abc import Sequence

import numpy as np

from .._native.text import tokenize

# A negated word is a topic of the texts if this share of them negate it, and this share of those
# that have the word.
SAID_OF_ALL, SAID_OF_USES = 0.02, 0.2
CHARACTERS_READ = 2_000


def _words(text: str) -> list[str]:
    return tokenize(text.replace("_", " "), False)


# In English, and then in other widely written languages.
_NEGATIONS = frozenset(
    _words(
        "not non no none neither nor nothing without except excluding but than unrelated "
        "nicht kein keine keins pas aucun aucune ninguno ninguna não nenhum nenhuma nessuno "
        "niet geen не нет 非 不 无 無"
    )
)
_CATCH_ALLS = frozenset(
    _words(
        "other others misc miscellaneous else remainder remaining various none neither "
        "unknown unrelated irrelevant uncategorized uncategorised unclassified unassigned "
        "unsorted unspecified offtopic oos nota "
        "sonstige sonstiges andere anderes verschiedenes autre autres divers otro otros otra otras "
        "varios outro outros outra outras diversos altro altri altre varie overig overige övrigt "
        "inne diğer lainnya прочее прочие другое другие разное інше 기타 أخرى अन्य"
    )
)
_PHRASES = frozenset(
    tuple(_words(phrase))
    for phrase in (
        *("n/a", "not applicable", "not listed", "not elsewhere classified", "no match"),
        *("no category", "no class", "no topic", "off topic", "out of scope", "out of domain"),
        *(
            "the rest",
            "all the rest",
            "catch all",
            "not relevant",
            "not related",
            "none of the above",
        ),
        *("其他", "其它", "その他"),
    )
)
# Words that may stand beside those, and add no subject.
_FILLERS = frozenset(
    _words(
        "a an the of these those them this that above below all any anything everything something "
        "and or is are it about on to with related general please specify "
        "topic topics subject subjects category categories class classes type types kind kinds "
        "text texts document documents item items thing things stuff issue issues question "
        "questions request requests inquiry inquiries enquiry enquiries query queries reason "
        "reasons news message messages"
    )
)
# Prefixes that negate a word, as in "nonfiction" and "irrelevant".
_PREFIXES = ("non", "not", "un", "ir", "nicht", "не")
# What negates a word of a sentence. The "t" is that of "isn't".
_IN_SENTENCES = (_NEGATIONS | {"t", "never"}) - {"but", "than"}


def find_catch_all(
    texts: Sequence[str], codes: np.ndarray, documents: Sequence[str] = ()
) -> tuple[int | None, np.ndarray]:
    """The class that stands for all the other rows, if any, and which of ``texts`` are topics.

    ``codes`` has the class of each text, and a class's first text is its name. The name decides,
    or else a class's only description. ``documents`` are a sample of the collection.
    """
    words, topical = [_words(text) for text in texts], np.ones(len(texts), bool)
    by_class = {code: np.flatnonzero(codes == code).tolist() for code in np.unique(codes).tolist()}
    topics = {
        code: {word for at in places for word in words[at]}
        for code, places in by_class.items()
        if not _is_catch_all(words[places[0]])
    }
    for code, places in by_class.items():
        others = [theirs for other, theirs in topics.items() if other != code]
        deciding = places if len(places) <= 2 else places[:1]
        found = [
            at
            for at in deciding
            if _is_catch_all(words[at]) or _negates(words[at], others, documents)
        ]
        if found and others:
            # "Anything that is not about sports" would point to sports.
            topical[places] = [(_NEGATIONS | _CATCH_ALLS).isdisjoint(words[at]) for at in places]
            topical[found] = False
            return code, topical
    return None, topical


def _is_catch_all(words: list[str]) -> bool:
    words = [word for word in words if not word.isdigit()]  # A code frame has "99 Other".
    if tuple(words) in _PHRASES:
        return True
    meant = set(words) - _FILLERS
    return bool(meant & _CATCH_ALLS) and meant <= _CATCH_ALLS | _NEGATIONS


def _negates(words: list[str], others: list[set[str]], documents: Sequence[str]) -> bool:
    """Whether ``words`` open with a negation of every one of the ``others``, and say nothing more.

    Beside further classes, "non-small cell" is as much a topic as "small cell".
    """
    meant = [
        word for word in words if word not in _FILLERS and word not in _CATCH_ALLS - _NEGATIONS
    ]
    denied = [word for word in meant if word not in _NEGATIONS]
    if not denied:
        return False
    if meant[0] not in _NEGATIONS:
        if (prefix := next(filter(denied[0].startswith, _PREFIXES), None)) is None:
            return False
        denied[0] = denied[0].removeprefix(prefix)
    stems = set(map(_stem, denied))
    if any(stems.isdisjoint(map(_stem, other)) for other in others):
        return False
    known = {_stem(word) for other in others for word in other}
    return stems <= known and not _is_said(_stem(denied[0]), documents)


def _is_said(stem: str, documents: Sequence[str]) -> bool:
    """Whether ``documents`` negate the word themselves. "Not satisfied" is then their topic."""
    prefixed = {prefix + stem for prefix in _PREFIXES}
    having = negating = 0
    for document in documents:
        words = _words(document[:CHARACTERS_READ])
        places = [at for at, word in enumerate(words) if _stem(word) == stem]
        negates = not prefixed.isdisjoint(map(_stem, words)) or any(
            not _IN_SENTENCES.isdisjoint(words[max(at - 2, 0) : at]) for at in places
        )
        having, negating = having + bool(places or negates), negating + negates
    return negating > max(SAID_OF_ALL * len(documents), SAID_OF_USES * having)


def _stem(word: str) -> str:
    return word.removesuffix("s")
