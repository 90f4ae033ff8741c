"""Tokens from text, where usage cannot say. The guard uses this too, so it imports nothing heavy.

`scripts/fit_estimator.py` fits the weights.
"""

from operator import mul

FEATURES = (
    "bytes",
    "capitals",
    "digits",
    "spaces",
    "newlines",
    "punctuation",
    "non-ASCII",
    "words",
    "indent",
)
WEIGHTS = {
    "new": (0.3, 0.5, 0.5, 0.0, 0.5, 0.5, 0.0, 0.0, 0.0),
    "old": (0.2, 0.4, 0.5, 0.0, 0.5, 0.5, 0.0, 0.0, 0.0),
}
# What the API wraps round a call or a result, in tokens.
FRAMES = {"new": {"result": 20, "call": 45}, "old": {"result": 15, "call": 45}}
# Tokens of thinking for a byte of its signature, and the bytes that any signature has.
SIGNATURE = {"new": (0.3, 300), "old": (0.2, 300)}


def _classes() -> bytes:
    table = bytearray(b"." * 128 + b"u" * 128)
    table[97:123], table[65:91], table[48:58] = b"a" * 26, b"A" * 26, b"0" * 10
    table[32] = 32
    table[9] = table[10] = table[13] = 10
    return bytes(table)


_CLASSES = _classes()


def features(text: bytes) -> tuple[int, ...]:
    count = text.translate(_CLASSES).count
    return (
        len(text),
        count(65),
        count(48),
        count(32),
        count(10),
        count(46),
        count(117),
        count(b" a"),
        count(b"  "),
    )


def weigh(counts: tuple[int, ...], tokenizer: str) -> float:
    total: float = sum(map(mul, counts, WEIGHTS[tokenizer]))
    return total


def estimate(text: bytes, tokenizer: str) -> float:
    """`tokenizer` is "new" (Claude 4.7 and later) or "old"."""
    return weigh(features(text), tokenizer)
