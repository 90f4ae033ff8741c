"""Estimates for entries, corrected by what this thread has already measured."""

from collections.abc import Iterable
from functools import lru_cache
from math import ceil

from ctxtop.ledger.entry import Entry
from ctxtop.ledger.estimate import FRAMES, SIGNATURE, weigh

_PATCH = 28
_IMAGE_LIMITS = {"old": (1_568, 1_568), "new": (2_576, 4_784)}  # the long edge in pixels, and tokens
_UNREADABLE_IMAGE_TOKENS = 1_500
# The correction starts as if this many tokens had matched exactly, and forgets a little at each sample.
_PRIOR_TOKENS = 1_000.0
_MEMORY = 0.95
_SAMPLE_TOKENS = (150, 3_000)


@lru_cache(maxsize=256)
def image_tokens(width: int, height: int, tokenizer: str) -> int:
    """Patches of 28 pixels, after scaling to the largest size within the model's limits."""
    if not width or not height:
        return _UNREADABLE_IMAGE_TOKENS
    edge, limit = _IMAGE_LIMITS[tokenizer]
    long, short = max(width, height), min(width, height)
    for scaled in range(min(long, edge), 0, -1):
        tokens = ceil(scaled / _PATCH) * ceil(max(1, round(short * scaled / long)) / _PATCH)
        if tokens <= limit:
            break
    return tokens


class Sizer:
    def __init__(self) -> None:
        self.tokenizer = "new"
        self._ratio = _Ratio()
        self._reply_ratio = _Ratio()

    def use(self, tokenizer: str) -> bool:
        """Returns whether it is another one, of which nothing has been learnt."""
        changed = tokenizer != self.tokenizer
        if changed:
            self.tokenizer, self._ratio, self._reply_ratio = tokenizer, _Ratio(), _Ratio()
        return changed

    def size(self, entries: Iterable[Entry]) -> None:
        tokenizer = self.tokenizer
        frames, ratio, reply_ratio = FRAMES[tokenizer], self._ratio.value, self._reply_ratio.value
        for entry in entries:
            part = entry.part
            kind = part.kind
            raw = weigh(entry.counts, tokenizer) + frames.get(kind, 0)
            if kind == "thinking":
                # The text is at most a summary. The signature is the whole thinking, encrypted.
                per_byte, fixed = SIGNATURE[tokenizer]
                raw = max(raw, per_byte * (part.signature_bytes - fixed))
            entry.raw = raw
            estimate = raw * (reply_ratio if kind in ("call", "reply") else ratio) + part.unseen_tokens
            for width, height in part.images:
                estimate += image_tokens(width, height, tokenizer)
            entry.estimate = max(estimate, 1.0)

    def learn(self, entries: Iterable[Entry]) -> None:
        """From the measured entries whose text is all there is to them."""
        for entry in entries:
            part = entry.part
            if entry.raw < _SAMPLE_TOKENS[0] or entry.basis != "measured":
                continue
            if part.kind == "result" and not (part.opaque or part.images):
                self._ratio.add(entry.tokens, entry.raw)
            elif part.kind in ("call", "reply"):
                self._reply_ratio.add(entry.tokens, entry.raw)


class _Ratio:
    def __init__(self) -> None:
        self.value = 1.0
        self._measured = self._estimated = 0.0

    def add(self, measured: int, estimated: float) -> None:
        if not 0.5 <= measured / estimated <= 2:
            return
        weight = min(1.0, _SAMPLE_TOKENS[1] / estimated)
        self._measured = self._measured * _MEMORY + measured * weight
        self._estimated = self._estimated * _MEMORY + estimated * weight
        self.value = (self._measured + _PRIOR_TOKENS) / (self._estimated + _PRIOR_TOKENS)
