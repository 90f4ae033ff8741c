"""The most that a session can have cost and sent, allowing for what its transcripts do not show."""

from math import inf

from msgspec import Struct

from ctxtop.core.model import Session, Thread, Turn
from ctxtop.core.pricing.table import Prices
from ctxtop.ledger.totals import requests_of
from ctxtop.views.agents import absent_agents
from ctxtop.views.timeline import entered

_LONGEST_REPLY = 128_000
_BYTES_PER_REQUEST = 500
"""The least that a client writes for one request and what led to it."""
_ESTIMATE_MARGIN = 2
"""How many times its estimate a reply's text is allowed to be."""
_REMOVALS = ("compaction", "clearing", "rewind", "model-change")


class Ceilings(Struct, frozen=True):
    """Upper bounds. Each is infinite where nothing limits what is missing."""

    cost_usd: float
    peak_tokens: float


def ceilings_of(session: Session, prices: Prices) -> Ceilings:
    """Allow one request of the largest size for each skipped line, and the output that was not counted.

    A file that is cut off, or a subagent with no transcript, may hide any number of requests.
    """
    skipped, unread_bytes = session.diagnostics.skipped_lines, session.diagnostics.unread_bytes
    if session.diagnostics.partial_files or unread_bytes is None or absent_agents(session):
        return Ceilings(inf, inf)
    turns = [(thread, turn) for thread in session.threads for turn in thread.turns]
    peak: float = max(_largest_context(thread, turn) for thread, turn in turns)
    # A long stretch of damage, such as the zeros that a crash leaves, can be one line in place of many.
    if skipped := max(skipped, unread_bytes // _BYTES_PER_REQUEST):
        peak = max(peak, *(_window(thread, turn) for thread, turn in turns))
    unpriced_tier = any(usage.unpriced_tier for request in requests_of(session) for usage in request.usages)
    if session.totals.cost_usd is None or session.totals.unpriced_requests or unpriced_tier:
        return Ceilings(inf, peak)
    cost = session.totals.cost_usd
    # A forked subagent repeats its parent's requests, which count once.
    for thread, turn in {turn.request.id: (thread, turn) for thread, turn in turns}.values():
        if not turn.request.complete:
            price = turn.rates.at(turn.size).output if turn.rates else inf
            cost += _longest_output(thread, turn, prices) * price
    if unknown := skipped + sum(not request.complete for request in session.side_requests):
        cost += unknown * max(_dearest_request(thread, turn) for thread, turn in turns)
    return Ceilings(cost, peak)


def _window(thread: Thread, turn: Turn) -> int:
    return thread.window_of(turn.model).tokens


def _dearest_request(thread: Thread, turn: Turn) -> float:
    """Return the cost of a full window written to the cache, and the longest reply, on this turn's model."""
    if turn.rates is None:
        return inf
    window = _window(thread, turn)
    rates = turn.rates.at(window)
    return window * max(rates.input, rates.write_1h) + _LONGEST_REPLY * rates.output


def _successor(thread: Thread, turn: Turn) -> Turn | None:
    """Return the next turn, if it was measured and nothing was taken out of the context before it."""
    if turn.turn == len(thread.turns) or thread.turns[turn.turn].prompt_tokens is None:
        return None
    if any(event.turn == turn.turn + 1 and event.kind in _REMOVALS for event in thread.events):
        return None
    return thread.turns[turn.turn]


def _largest_context(thread: Thread, turn: Turn) -> int:
    if turn.prompt_tokens is not None:
        return turn.size
    successor = _successor(thread, turn)
    return max(turn.size, successor.size) if successor else _window(thread, turn)


def _longest_output(thread: Thread, turn: Turn, prices: Prices) -> int:
    """Return the most tokens that a reply can have had, going by what it added to the next context."""
    added = entered(thread, turn.turn + 1)
    categories = {block.category for block in added}
    model = prices.model(turn.model)
    # Some models drop their thinking from the context once the user has answered.
    if not ("tool_input" in categories or (model and model.keeps_thinking)):
        return _LONGEST_REPLY
    if successor := _successor(thread, turn):
        return max(successor.size - turn.size, sum(block.tokens for block in added))
    written = sum(block.tokens for block in added if block.category in ("reply", "tool_input"))
    # No later request measures this reply. Its text can be estimated, but its thinking is not recorded.
    return _ESTIMATE_MARGIN * written if written and "thinking" not in categories else _LONGEST_REPLY
