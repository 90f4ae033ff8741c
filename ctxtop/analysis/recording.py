"""A session reduced to what a replay needs: numbers and names, with no text from the transcript.

The history stores these Structs as arrays, so a new field goes last and has a default. Turns are numbered
from 1, as everywhere. A block is known by its index in `Thread.blocks`.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby, pairwise
from math import inf
from operator import itemgetter

from msgspec import Struct

from ctxtop.core.model import CATEGORIES, Category, Rates, Session, Thread, Turn
from ctxtop.ledger.cache import ONE_HOUR

HEAD: tuple[Category, ...] = ("system", "tools", "startup")
"""The categories that stay in the cache through a compaction."""
KEPT: tuple[Category, ...] = (*HEAD, "memory")
"""The categories that are in the context again after a compaction."""
_CONVERSATION = ("user", "reply", "thinking", "tool_input", "tool_result")


class Tariff(Struct, frozen=True, array_like=True, gc=False):
    """A model and the rates that were paid for it."""

    model: str
    rates: Rates | None
    """None for turns whose cost is unknown."""
    fast: bool = False
    us_only: bool = False
    flex: bool = False
    """These three say which premium or discount the rates include."""
    tokenizer: str = ""
    """The tokenizer that made the recorded counts, where the turns were repriced from another model."""


class RecordedTurn(Struct, frozen=True, array_like=True, gc=False):
    """One request. Its context was read from the cache up to `read`, and written to it up to `cached`."""

    size: int
    read: int
    cached: int
    output: int
    hour_share: float
    """The share of its cache writes that last an hour."""
    tariff: int
    """An index into the thread's tariffs."""
    first_block: int
    end_block: int
    """The blocks from `first_block` up to this one were first sent in this turn."""
    head_tokens: int
    kept_tokens: int
    started: float | None
    replied: float | None
    ttl: int | None
    prompted: bool
    """It carries something that the user typed."""
    results: int
    """How many tool results it carries. With none, the reply before it had ended."""


class RecordedCompaction(Struct, frozen=True, array_like=True, gc=False):
    turn: int
    """The first turn after it, which may be still to come."""
    automatic: bool
    idle: bool
    """The client made it during a break, and not because the window was full."""
    size_before: int
    """The size that this turn's context would have had without the compaction."""
    summary: int
    """The tokens of the summary; 0 if unknown."""
    usd: float | None
    """What the request for the summary cost; None if the transcript does not record it."""


class Cut(Struct, frozen=True, array_like=True, gc=False):
    """A limit on one block: it takes at most `keep` tokens from `turn` on."""

    block: int
    keep: int
    turn: int
    points_to: int | None = None
    """A block that must have survived any added compaction for this cut to be made."""
    regret: float = 0.0
    """The chance that the model goes back for what was cut."""


class StoredCuts(Struct, frozen=True, array_like=True):
    """What one lever cuts from a thread, for a lever that needs the transcript to decide."""

    lever: str
    setting: int | str | None
    cuts: list[Cut]
    unwritten: dict[int, int]


class LoadedItem(Struct, frozen=True, array_like=True):
    """A server, plugin, skill, tool or instruction file in a thread's start-up."""

    kind: str
    name: str
    blocks: list[int]


class ThreadNotes(Struct, frozen=True, array_like=True):
    """What the plan and `saved` need to know about particular blocks and turns."""

    stored_cuts: list[StoredCuts] = []
    items: list[LoadedItem] = []
    needless_turns: dict[str, list[int]] = {}
    """For each rule, the turns that its instruction would have spared."""
    guard_cuts: list[tuple[int, str, int]] = []
    """Each output that the guard really shortened: its block, its program and the tokens cut."""
    guard_refetches: list[int] = []
    """The results with which the model went back for such a cut."""
    rereads: dict[int, list[int]] = {}
    """For the first turn after each compaction, the reads of files that the compaction had removed."""
    schemas: dict[str, list[int]] = {}
    """For each deferred tool that was loaded later, the blocks of its schema."""
    brief_echoes: list[int] = []
    """The copies of the brief that a typed compaction left in the context."""


class ThreadRecording(Struct, frozen=True, array_like=True):
    main: bool
    agent_type: str
    turns: list[RecordedTurn]
    tariffs: list[Tariff]
    days: list[tuple[str, int, int]]
    """Runs of the turns that count for this session: a local day, and the start and end of a slice."""
    startup: int
    """The size of the first turn, less what the user typed."""
    block_sizes: list[int]
    """Each block's tokens when it was first sent."""
    head_end: int
    """The first block that is not part of the head."""
    kept_blocks: list[int]
    resized: dict[int, dict[int, int]]
    """For each turn in which old blocks left, came back or changed size: their new sizes."""
    broken: list[int]
    """The turns that a longer cache lifetime would not have saved from a miss."""
    resumed: list[int]
    """The first turns of a new process. The client was closed before them, so it could not ping."""
    pinged: list[int]
    """The turns that came after a ping that kept the cache warm."""
    compactions: list[RecordedCompaction]
    window: int
    compact_at: int | None
    """The size at which the client compacted this thread; None if it did not compact automatically."""
    open_for: float | None = None
    """For how many seconds the session stayed open after its last turn; None if that is unknown."""
    notes: ThreadNotes = ThreadNotes()

    def model(self, turn: RecordedTurn) -> str:
        return self.tariffs[turn.tariff].model

    @property
    def peak(self) -> int:
        return max((turn.size for turn in self.turns), default=0)

    @property
    def has_lifetime(self) -> bool:
        """Tell whether the cache expires after a fixed time."""
        return not self.turns or self.turns[-1].ttl is not None


class SideCall(Struct, frozen=True, array_like=True, gc=False):
    """A request outside any thread, such as a compaction's or a ping."""

    day: str
    time: float
    model: str
    size: int
    read: int
    cached: int
    output: int
    usd: float
    ping: bool


class SessionRecording(Struct, frozen=True, array_like=True):
    id: str
    client: str
    project: str
    version: str
    threads: list[ThreadRecording]
    """The main thread first."""
    side_calls: list[SideCall]
    launches: list[tuple[float, float]]
    """For each process that ran the session: the time of its first turn, and when it started."""

    @property
    def main(self) -> ThreadRecording:
        return self.threads[0]

    @property
    def started(self) -> float:
        """Return the time of the main thread's first turn, or 0 if there is none."""
        return next((turn.started for turn in self.main.turns if turn.started), 0)

    @property
    def ended(self) -> float:
        """Return the time of the main thread's last turn, or 0 if there is none."""
        return next((turn.started for turn in reversed(self.main.turns) if turn.started), 0)

    def launched_at(self, when: float | None) -> float:
        """Return when the process that was running at that time had started, or 0 if that is unknown."""
        return next((started for first, started in reversed(self.launches) if first <= (when or 0)), 0)


def tokens_in(composition: tuple[int, ...], categories: tuple[Category, ...]) -> int:
    return sum(tokens for name, tokens in zip(CATEGORIES, composition, strict=True) if name in categories)


def record_threads(session: Session, days: Mapping[str, str]) -> list[ThreadRecording]:
    """Record every thread, without notes. `days` gives the day of each request that counts, by its id."""
    unclaimed = dict(days)  # A forked subagent repeats its parent's requests, which count once.
    return [
        _record_thread(session, thread, [unclaimed.pop(turn.request.id, None) for turn in thread.turns])
        for thread in session.threads
    ]


def _record_thread(session: Session, thread: Thread, days: Sequence[str | None]) -> ThreadRecording:
    tariffs: dict[Tariff, int] = {}
    prompted: set[int] = set()
    results: dict[int, int] = defaultdict(int)
    kept = []
    for block in thread.blocks:
        if block.category == "tool_result":
            results[block.first_turn] += 1
        elif block.category == "user":
            prompted.add(block.first_turn)
        elif block.category in KEPT:
            kept.append(block.index)
    turns = [
        _record_turn(turn, tariffs, turn.turn in prompted, results.get(turn.turn, 0)) for turn in thread.turns
    ]
    points = [window.compact_at or 0 for window in thread.windows.values()]
    broken = {
        event.turn for event in thread.events if event.kind == "cache-miss" and event.cause != "expired"
    }
    has_exited = any(block.kind == "command" and "/exit" in block.label for block in thread.pending)
    return ThreadRecording(
        main=thread.kind == "main",
        agent_type=thread.agent_type,
        turns=turns,
        tariffs=list(tariffs),
        days=list(_runs_of_days(days)),
        startup=sum(turn.size - turn.parts.get("user", 0) for turn in thread.turns[:1]),
        block_sizes=[block.spans[0].tokens for block in thread.blocks],
        head_end=next((b.index for b in thread.blocks if b.category not in HEAD), len(thread.blocks)),
        kept_blocks=kept,
        resized=_resized(thread),
        broken=sorted(broken),
        resumed=[first_turn for first_turn, _ in thread.launches[1:]],
        pinged=_pinged(thread),
        compactions=list(_compactions(session, thread)),
        window=thread.window.tokens,
        compact_at=max(points) if points and all(points) else None,
        open_for=0 if has_exited else None,
    )


_head_parts = itemgetter(*map(CATEGORIES.index, HEAD))
_MEMORY_AT = CATEGORIES.index("memory")


def _record_turn(turn: Turn, tariffs: dict[Tariff, int], prompted: bool, results: int) -> RecordedTurn:
    size, request, entered = turn.size, turn.request, turn.entered
    read = cached = output = 0
    hour_share = 1.0 if turn.ttl == ONE_HOUR else 0.0
    rates = turn.rates if request.cost_usd is not None and turn.prompt_tokens is not None else None
    if request.usages:
        usage = request.usages[0]
        tariff, output = Tariff(turn.model, rates, usage.fast, usage.us_only, usage.flex), usage.output
        written = usage.write_5m + usage.write_1h
        # Counted from the end, since a request of several passes reports more reads than it has context.
        cached = size - usage.input if size > usage.input else 0
        read = cached - written if cached > written else 0
        if written:
            hour_share = usage.write_1h / written
    else:
        tariff = Tariff(turn.model, rates)
    head = sum(_head_parts(turn.composition))
    return RecordedTurn(
        size=size,
        read=read,
        cached=cached,
        output=output,
        hour_share=hour_share,
        tariff=tariffs.setdefault(tariff, len(tariffs)),
        first_block=entered.start,
        end_block=entered.stop,
        head_tokens=head,
        kept_tokens=head + turn.composition[_MEMORY_AT],
        started=turn.started,
        replied=request.timestamp,
        ttl=turn.ttl,
        prompted=prompted,
        results=results,
    )


def _runs_of_days(days: Sequence[str | None]) -> Iterator[tuple[str, int, int]]:
    start = 0
    for day, run in groupby(days):
        end = start + len(list(run))
        if day is not None:
            yield day, start, end
        start = end


def _resized(thread: Thread) -> dict[int, dict[int, int]]:
    by_turn: dict[int, dict[int, int]] = defaultdict(dict)
    for block in [block for block in thread.blocks if block.spans[0].last_turn]:
        for span in block.spans:
            if span is not block.spans[0]:
                by_turn[span.first_turn][block.index] = span.tokens
            if span.last_turn:
                by_turn[span.last_turn + 1][block.index] = 0
    return dict(sorted(by_turn.items()))


def _pinged(thread: Thread) -> list[int]:
    if not thread.pings:
        return []
    return [
        turn.turn
        for last, turn in pairwise(thread.turns)
        if any((last.started or inf) < ping < (turn.started or 0) for ping in thread.pings)
    ]


def _compactions(session: Session, thread: Thread) -> Iterator[RecordedCompaction]:
    events = {event.turn: event for event in thread.events if event.kind == "compaction" and event.turn > 1}
    for number, event in events.items():
        last, *following = thread.turns[number - 2 : number]
        entered = following[0].entered if following else ()
        new = [block for index in entered if (block := thread.blocks[index]).category in _CONVERSATION]
        size = last.size + sum(block.tokens for block in new)
        if all(block.category == "user" for block in new):
            # The last reply and its results went into the summary unsent, so only the client counted them.
            size = max(size + (last.usage.output if last.usage else 0), event.tokens or 0)
        since = last.request.timestamp or 0
        until = (following[0].request.timestamp or 0) if following else inf
        calls = (call for call in session.side_requests if since <= (call.timestamp or -1) <= until)
        costs = (
            call.cost_usd
            for call in calls
            if call.cost_usd and call.purpose != "ping" and call.usages[0].context > last.size / 2
        )
        summary = following[0].parts.get("summary", 0) if following else 0
        yield RecordedCompaction(number, event.cause == "auto", event.idle, size, summary, next(costs, None))
