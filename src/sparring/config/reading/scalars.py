"""What a piece of text means as a number or a boolean.

Each reader raises ValueError with the fix alone: the caller knows the key and the place.
"""

import math
import re
from fractions import Fraction

from sparring.config.reading.layers import Plain
from sparring.core.references import is_reference

NULLS = frozenset({"null", "Null", "NULL", "~", "None"})
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_DIGITS = r"[0-9]+(?:_[0-9]+)*"
_NUMBER = rf"[+-]?(?:{_DIGITS}(?:\.(?:{_DIGITS})?)?|\.{_DIGITS})(?:e[+-]?[0-9]{{1,3}})?"
_SCALES = {"": 1, "k": 10**3, "m": 10**6, "b": 10**9, "g": 10**9}
_NOT_FINITE = r"[+-]?\.?(nan|inf|infinity)"
COMMA = "Use a point for decimals (0.5), no comma for thousands (1000), and [1, 2] for a list"


def read_int(text: str) -> int:
    """2000000, 2e6, 2_000_000, 2M, 1.5M or 500k."""
    text = _tidy(text)
    if re.fullmatch(r"[+-]?[1-9][0-9]{0,2}\.[0-9]{3}", text):
        raise ValueError("The point could mark thousands or decimals: write the number without it")
    match = re.fullmatch(rf"({_NUMBER}) ?([kmbg]?)", text)
    if match and len(text) < 100:
        exact = Fraction(match[1].replace("_", "")) * _SCALES[match[2]]
        if abs(exact) >= 10**30:
            raise ValueError("It is too large: a whole number may have 30 digits")
        if exact.denominator == 1:
            return int(exact)
    comma = ", with no comma" if "," in text else ""
    raise ValueError(f"Write a whole number{comma}, such as 64, 500k, 1.5M or 2e6")


def read_float(text: str) -> float:
    text = _tidy(text)
    if re.fullmatch(_NUMBER, text) and math.isfinite(float(text)):
        return float(text)
    raise ValueError(COMMA if "," in text else "Write a finite number, such as 0.5 or 1e-5")


def read_bool(text: str) -> bool:
    boolean = (_BOOLEANS | {"1": True, "0": False}).get(_tidy(text))
    if boolean is None:
        raise ValueError("Write true or false")
    return boolean


def read_reference(text: str) -> str:
    if not is_reference(text) or text.startswith(":"):
        raise ValueError("Name your own as FILE.py:NAME")
    return str(text)


def read_untyped(text: str) -> bool | int | float | str | None:
    """Unquoted text with no declared type: whatever it clearly is, and text otherwise."""
    word = _tidy(text)
    if not text or text in NULLS:
        return None
    if word in _BOOLEANS:
        return _BOOLEANS[word]
    if re.fullmatch(r"[+-]?0[0-9_]+", word):
        raise ValueError("Drop the leading zero for a number, or put it in quotes for text")
    if re.fullmatch(r"[+-]?[0-9.]+(,[0-9.]+)+(e[+-]?[0-9]+)?", word):
        raise ValueError(f"{COMMA}, or put it in quotes for text")
    if text[0] in "[{":
        raise ValueError("Write [1, 2] for a list or {a: 1} for a mapping, or put it in quotes")
    if re.fullmatch(rf"[+-]?{_DIGITS}", word):
        return int(word)
    return read_float(word) if re.fullmatch(f"{_NUMBER}|{_NOT_FINITE}", word) else str(text)


def split_list(text: str, item: type) -> list[str]:
    """A list written without brackets: one value, or several between commas."""
    if item is str and not isinstance(text, Plain):
        return [text]
    if text.startswith("["):
        raise ValueError("Write a list as [a, b]; on a command line, quote it or drop its spaces")
    # 64,128 is a list, but 1,500 could be one number, and so could 0,5 where decimals fit.
    if re.fullmatch(r"-?\d+,\d+(e-?\d+)?" if item is float else r"\d(,\d{3})+", text):
        raise ValueError(COMMA)
    return [Plain(part.strip()) for part in text.split(",")]


def _tidy(text: str) -> str:
    return text.strip().lower().replace("\N{MINUS SIGN}", "-")
