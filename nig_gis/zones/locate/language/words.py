"""Text as plain words, without case, accents or punctuation, and the numbers that they spell."""

import re
import unicodedata
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache

from nig_gis.core.errors import InputError

# A number, a word, a minus or the dash of a range, or any other sign that is no punctuation.
_WORD = re.compile(
    r"\d+(?:[.,/]\d+)*(?:e[-+]?\d+)?|(?<![\w.])\.\d+|[¼-¾]|[^\W\d_]+(?:['’][^\W\d_]+)*"
    r"|(?P<sign>(?<![^\W\d])[-–−](?=\d)|(?<=\dm)[-–](?=\d)|(?<=\d )[-–](?= \d))|[^\w\s]"
)
# Accents, and the letters and signs that Unicode does not take apart.
_PLAIN = dict.fromkeys([*range(0x300, 0x370), ord("'"), ord("’")], "") | str.maketrans(
    dict(zip("øłđðıħ⁄–−", "olddih/--", strict=True))
    | {"æ": "ae", "œ": "oe", "þ": "th", "&": "and", "@": "at", "~": "about", "≈": "about"}
)

_SMALL = (
    "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen"
    " sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_COUNTS = (
    {word: n for n, word in enumerate(_SMALL.split(), 1)}
    | {word: 10 * n for n, word in enumerate(_TENS.split(), 2)}
    | {"couple": 2, "few": 4, "several": 5}
)
_FACTORS = {"dozen": 12, "hundred": 100, "thousand": 1000}
_SHARES = {"half": 0.5, "third": 1 / 3, "thirds": 1 / 3, "quarter": 0.25, "quarters": 0.25}
_NUMERAL = rf"(?:\.?\d\S*|{'|'.join([*_COUNTS, *_FACTORS, *_SHARES])}) "
# Patterns here match words that are each followed by one space.
_MORE = rf"(?:(?:and |of )?(?:an? )?{_NUMERAL}){{0,5}}"
NUMBER = rf"(?:- )?(?:(?:an? )?{_NUMERAL}{_MORE}(?:of )?(?:an? )?|an? )"


@dataclass(frozen=True)
class Word:
    plain: str
    start: int  # Where it stands in the text.
    stop: int


def split(text: str) -> list[Word]:
    """The words of a text whose accents are composed."""
    return [
        Word(plain, *found.span())
        for found in _WORD.finditer(text)
        if (plain := _plain(found[0])) and (plain != "-" or found["sign"])
    ]


def composed(text: object) -> str:
    """The text on one line, with each accent joined to its letter."""
    return " ".join(unicodedata.normalize("NFC", str(text)).split())


def key_of(name: object) -> str:
    """What a name is looked up by."""
    return " ".join(word.plain for word in split(composed(name)))


def read_number(words: str) -> float:
    """The value of words that match `NUMBER`, such as "two hundred and fifty" or "1 1/2"."""
    total, group, before = 0.0, 0.0, ""
    for word in words.split():
        if _are_two_numbers(before, word):
            raise InputError(f"{words.strip()!r} is not understood as one number.")
        if word in _FACTORS:
            group = (group or 1) * _FACTORS[word]
            if word == "thousand":
                total, group = total + group, 0
        elif word in _SHARES:
            group = group * _SHARES[word] if before in _COUNTS else group + _SHARES[word]
        elif word in _COUNTS:
            group += _COUNTS[word]
        elif _are_thousands(before, word):
            group = 1000 * group + int(word)
        elif not word.isalpha() and word != "-":
            group += _digits(word)
        before = word
    value = 1.0 if words.strip() in ("a", "an") else total + group
    return -value if words.startswith("-") else value


def read_range(low: str, high: str) -> tuple[float, float]:
    """The ends of a range in one unit. In "two or three hundred", both are hundreds."""
    least, most = read_number(low), read_number(high)
    factor = max(_FACTORS.get(word, 1) for word in high.split())
    return least * factor if least * factor < most else least, most


def _are_two_numbers(before: str, word: str) -> bool:
    """Whether neighbours cannot make one number, as "twenty five", "1 1/2" and "1 200" can."""
    if before in _COUNTS and word in _COUNTS:
        return _COUNTS[before] < 20 or _COUNTS[word] >= 10
    both_digits = before[-1:].isdigit() and not word.isalpha()
    return both_digits and "/" not in word and not _are_thousands(before, word)


def _are_thousands(before: str, word: str) -> bool:
    return before.isdigit() and bool(re.fullmatch(r"\d{3}", word))


def _digits(word: str) -> float:
    """As in English, a comma before three digits marks thousands; any other is a decimal point."""
    grouped = re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+(\.\d+)?", word)
    try:
        return float(Fraction(word) if "/" in word else word.replace(",", "" if grouped else "."))
    except (ValueError, ArithmeticError):
        raise InputError(f"{word!r} is not understood as a number.") from None


@lru_cache(maxsize=1 << 14)
def _plain(word: str) -> str:
    if len(word) == 1 and word not in "&@-–" and unicodedata.category(word)[0] in "PC":
        return ""
    return unicodedata.normalize("NFKD", word.casefold()).translate(_PLAIN).strip()
