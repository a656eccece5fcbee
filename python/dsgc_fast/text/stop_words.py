"""Stop words, by language or as given."""

import re
import runpy
import warnings
from collections.abc import Iterable
from functools import cache
from typing import Any

from .._native.text import tokenize
from ..errors import InputError, InputTypeError

# Corrections to the lists of the stop-words package, so that only function words go.
_REPLACED = {
    # The package has Ancient Greek.
    "el": "ο η το οι τα του της των τον την τη τους τις ένας μία μια ένα ενός μιας έναν και κι ή "
    "ούτε είτε αλλά όμως ενώ αν εάν όταν ότι πως που επειδή γιατί αφού ώστε να θα ας δεν δε μη μην "
    "σε στο στον στη στην στα στους στις στου στης στων από με για προς χωρίς κατά μετά παρά μέχρι "
    "ως σαν πριν εγώ εσύ εμείς εσείς μου σου μας σας αυτός αυτή αυτό αυτοί αυτές αυτά αυτού αυτής "
    "αυτών αυτόν αυτήν αυτούς εκείνος εκείνη εκείνο οποίος οποία οποίο οποίοι οποίες ποιος ποια "
    "ποιο τι πού πώς πότε κάθε κάτι είμαι είσαι είναι είμαστε είστε ήταν έχω έχεις έχει έχουμε "
    "έχετε έχουν είχα είχε είχαν εδώ εκεί τώρα τότε έτσι επίσης πολύ πιο μόνο ήδη ακόμα ακόμη",
    # Each of these has hundreds of nouns, verbs and adjectives.
    "fa": "و در به از که را با این آن برای تا یا اما اگر چون ولی پس نیز هم بر بی بدون یک من تو او "
    "ما شما آنها ایشان وی خود همین همان هر همه هیچ چه چرا کجا چگونه است هست نیست هستم هستند بود "
    "بودند باشد شد شده شود می نمی ها های ای خواهد باید نه فقط خیلی بسیار دیگر زیرا بلکه آیا",
    "fi": "ja tai sekä mutta vaan vai että jos kun koska kuin vaikka jotta eli niin myös vain jo "
    "vielä nyt sitten ei en et emme ette eivät eikä olla olen olet on olemme olette ovat ole oli "
    "olin olivat olisi ollut olleet minä sinä hän me te he minun sinun hänen meidän teidän heidän "
    "minua minulla minulle meillä meille se sen sitä siinä siitä siihen sillä sille ne niiden "
    "niitä tämä tämän tätä tässä tästä tähän nämä näiden tuo nuo joka jonka jota jossa josta johon "
    "jotka joiden mikä mitä minkä missä mistä mihin miksi miten kuka kanssa ilman ennen jälkeen "
    "mukaan yli itse kaikki",
    "gu": "અને અથવા કે પણ પરંતુ જો તો કારણ છે છું છો છીએ હતો હતી હતું હતા હશે હોય નથી ન નહીં આ એ "
    "તે જે હું તું અમે તમે તેઓ આપણે મને તને તેને મારો મારી મારું મારા તમારા તેનો તેની તેનું તેના "
    "તેમના નો ની નું ના ને માં થી પર માટે સાથે સુધી પછી પહેલાં જ એક કોઈ શું કોણ ક્યાં ક્યારે કેમ "
    "જ્યારે ત્યારે અહીં ત્યાં",
    # Its tokens are syllables, so those that often stand in a longer word are left out.
    "vi": "và hoặc nhưng mà thì là của với những các này đó ấy kia đã đang sẽ vẫn cũng rất rằng "
    "nếu vì bởi tôi nó ở đây đâu gì nào nhé ạ ơi chưa chẳng đều nữa hãy mỗi",
}

_CONTENT_WORDS = {
    "ar": "اثر اطار اعادة اعلنت اكد الوقت ايار ايام باسم برس زيارة سنة سنوات شخصا صباح عام عاما "
    "عدد قال قوة كلم لقاء للامم لوكالة مايو مساء نهاية واضاف واضافت واكد واوضح وقال وقالت وقف يوم",
    "bg": "автентичен бивш бивша бившо взема внимава време главен главна главно глас година години "
    "годишен ден дни добра добре добро добър евтин екип живот забавям заспал лесен лесно лош мек "
    "месец мокър нов нова нови новина равен равна син смях харесва часа юмрук як",
    "ca": "bé consegueixo conseguim conseguir consigueix consigueixen consigueixes estat fi llarg "
    "mode ús",
    "cs": "clanek clanku clanky článek článku články den design dobrý email napište nove nové novy "
    "nový prave pta strana tema těma tipy večer",
    "es": "afirmó agregó ampleamos añadió aseguró buen buena buenas bueno buenos cabo comentó "
    "conocer conseguimos conseguir considera consideró consigue consiguen consigues cosas cuenta "
    "dejó diferente diferentes ejemplo embargo empleais emplean emplear empleas empleo encuentra "
    "estado estados existe existen explicó expresó fin fuerza gran grandes gueno indicó informó "
    "intenta intentais intentamos intentan intentar intentas intento lado largo llegó lleva llevar "
    "lugar manera manifestó mayor mejor mencionó modo momento nueva nuevas nuevo nuevos parte "
    "pasada pasado poder posible quedó realizado realizar realizó sentid sentida sentidas sentido "
    "sentidos sentir señaló siente sintiendo tiempo total trabaja trabajais trabajamos trabajan "
    "trabajar trabajas trabajo trata ultimar usa usais usamos usan usar usas uso valor verdad "
    "verdadera verdadero vía",
    "fr": "bon chose choses début droite essai état force grande haut mine mot nom nommé nommée "
    "nommés nouveau nouveaux parole passé personnes pièce plein point sujet valeur voie",
    "he": "דרך נגר עז",
    "hi": "घर वर्ग बही बाला साबुत",
    "hu": "cikk cikkek cikkeket jó jobban jól keressünk nagy nagyobb teljes új újabb",
    "id": "kecil",
    "it": "buono comprare consecutivi consecutivo doppio fine gente gran grande lavoro lungo "
    "maggior maggiore meglio nome nuovi nuovo peggio persone promesso rispetto stati triplo",
    "ko": "년 월 일 령 이상 시간 사람 자 매 영",
    "ms": "allah beriman kesan orang perkara",
    "pl": "dobrze godz kierunku lat nowe roku sposób tel zł",
    "pt": "apontar bom caminho cara comprido conhecido corrente desligado direita estado fim horas "
    "iniciar inicio ligado maioria maiorias nome novo parte pegar povo quieto tempo tentar "
    "tentaram tente tentei tipo trabalhar trabalho usa usar valor verdade verdadeiro",
    "ro": "capat fata mare mod",
    "ru": "важная важное важные важный времени время год года году дел день жизнь занят занята "
    "занято заняты имя лет лучше люди мира мор начала прекрасно процентов суть хорошо человек",
    "sk": "nová nové noví nový pýta",
    "sv": "beslut beslutat beslutit bra bäst bättre dag dagar dagarna dagen del delen enkel enkelt "
    "enkla fin god goda godare godast gott hög höger högre högst kr långsam långsammare "
    "långsammast långsamt lätt lättare lättast nummer rätt stor stora stort större störst sämre "
    "sämst viktig viktigare viktigast viktigt vänster vänstra värre",
    "uk": "важлива важливе важливий важливі відсотків день добре життя зайнята зайнятий зайняті "
    "зайнято ім'я краще люди людина мати миру початку прекрасно рік років року році справ суть час "
    "часу чудово",
    "zh": "打 好 看 拿 去 人 小",
}

_ADDED = {"ro": "și şi în să că după până fără între către dacă când", "zh": "吗 呢 啊"}

_CODE_PAGES = {"hu": "cp1250", "tr": "cp1254"}
"""These lists were saved in a code page, and then read as Latin-1."""

_LONE_CHARACTERS = {"zh": "吗 呢 啊 嘛 哟 们 么 这 哪 啥 咱 您 你 她 它", "ja": "を"}
"""All that is safe to drop where each character is a token: 上 is also a half of 上海."""


def for_languages(codes: Iterable[str], *, segmented: bool = False) -> frozenset[str]:
    """The stop words of languages, each named by its two-letter code or in English.

    ``segmented`` says that a tokenizer gives whole words of Chinese and Japanese.
    """
    return frozenset(word for code in codes for word in _language(code.strip().lower(), segmented))


def resolve(stop_words: Any, *, fold: bool = False, segmented: bool = False) -> frozenset[str]:
    """The tokens that a ``stop_words`` option drops. ``fold`` adds their folded forms."""
    words = _listed(stop_words, segmented)
    folded = (tokenize(word, fold=True) for word in words if fold)
    return words.union(tokens[0] for tokens in folded if len(tokens) == 1)


def _listed(stop_words: Any, segmented: bool) -> frozenset[str]:
    if stop_words is None:
        return frozenset()
    if isinstance(stop_words, str):
        return for_languages(stop_words.split(","), segmented=segmented)
    words = list(stop_words) if isinstance(stop_words, Iterable) else [stop_words]
    if not all(isinstance(word, str) for word in words):
        raise InputTypeError(
            "stop_words must be None, languages such as 'en,de', or a list of words"
        )
    if words and all(map(_is_language, words)):
        warnings.warn(
            f"stop_words={words!r} drops just those words; "
            f"for their languages' lists, pass the string {','.join(words)!r}",
            stacklevel=2,
        )
    return frozenset(token for word in words for token in (word, *_as_tokens(word)))


def _is_language(word: str) -> bool:
    from stop_words import LANGUAGE_MAPPING

    return word in LANGUAGE_MAPPING or word in LANGUAGE_MAPPING.values()


@cache
def _english() -> frozenset[str]:
    """scikit-learn's list, run from its own file, since importing the package takes a second."""
    from importlib.metadata import distribution

    path = distribution("scikit-learn").locate_file("sklearn/feature_extraction/_stop_words.py")
    return runpy.run_path(str(path))["ENGLISH_STOP_WORDS"]


def _language(code: str, segmented: bool) -> Iterable[str]:
    if code in ("en", "english"):
        return _english()
    from stop_words import LANGUAGE_MAPPING, get_stop_words

    code = {"no": "nb"}.get(code, code)
    if not _is_language(code):
        raise InputError(
            f"stop_words has no list for {code!r}; the languages are "
            f"{', '.join(sorted(LANGUAGE_MAPPING))}. Pass your own words as a list"
        )
    code = {name: short for short, name in LANGUAGE_MAPPING.items()}.get(code, code)
    if code in _LONE_CHARACTERS and not segmented:
        warnings.warn(
            f"the stop list {code!r} drops only {_LONE_CHARACTERS[code]}, since each "
            "character is a token, and the others are parts of words too; to drop them all, "
            "use a tokenizer that gives whole words",
            stacklevel=2,
        )
        return _LONE_CHARACTERS[code].split()
    words = _REPLACED.get(code, "").split() or get_stop_words(code)
    if page := _CODE_PAGES.get(code):
        misread = {byte: bytes([byte]).decode(page) for byte in b"\xf0\xf5\xfb\xfd\xfe"}
        words = [word.translate(misread) for word in words]
    content = _CONTENT_WORDS.get(code, "").split()
    words = [w for w in (*words, *_ADDED.get(code, "").split()) if w not in content]
    return {token for word in words for token in (word, *_as_tokens(word))}.difference(content)


def _as_tokens(word: str) -> list[str]:
    """What the default tokeniser makes of a stop word: "The" is "the", and "don't" is two tokens.

    A phrase gives none, since its parts may carry meaning.
    """
    parts = [tokenize(part) for part in re.split("['’]", word)]
    return [] if any(len(tokens) > 1 for tokens in parts) else [t for ts in parts for t in ts]
