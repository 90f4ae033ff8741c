"""The frozen records that the ledger produces and that every layer above it reads.

Turns are numbered from 1, so turn `n` is `thread.turns[n - 1]`. Times are seconds since the epoch. `None`
means unknown, and must never be shown as zero.
"""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Literal, NewType, get_args

from msgspec import Struct

from ctxtop.core.baseline import Baseline

Category = Literal[
    "system", "tools", "memory", "startup", "user", "reply", "thinking",
    "tool_input", "tool_result", "injected", "summary", "unexplained",
]  # fmt: skip
CATEGORIES: tuple[Category, ...] = get_args(Category)

Basis = Literal["measured", "apportioned", "estimated"]
Action = Literal["read", "search", "write", "edit", "shell", "agent", "tool_search", "skill", "mcp", "other"]
EventKind = Literal["compaction", "clearing", "rewind", "shrink", "model-change", "cache-miss", "api-error"]
Departure = Literal["compaction", "clearing", "rewind", "shrink", "thinking-dropped", "replaced", "resized"]
Risk = Literal["none", "low", "medium", "high"]
Liveness = Literal["live", "waiting", "ended"]
Purpose = Literal["turn", "compaction", "ping", "remainder", "other"]

GivenTitle = NewType("GivenTitle", str)
"""A title that the user or the client gave to a session. It is never a prompt, so it may be stored."""

HALF_A_CENT = 0.005
"""A smaller amount rounds to no cents, so it counts as nothing."""


class Rates(Struct, frozen=True, gc=False):
    """The price of one token in dollars, for a given model, day, speed and region."""

    input: float
    output: float
    read: float
    write_5m: float
    write_1h: float
    above: "tuple[int, Rates] | None" = None
    """A context size, and the rates that apply to the whole of any request that is larger."""

    def at(self, context: int) -> "Rates":
        return self.above[1] if self.above and context > self.above[0] else self

    def write(self, ttl: int | None) -> float:
        """Return the price of a cache write. A cache with no fixed lifetime charges it as plain input."""
        return self.input if ttl is None else self.write_1h if ttl > 300 else self.write_5m


class Usage(Struct, frozen=True, gc=False):
    """The tokens that the API reported for one model's share of a request."""

    model: str
    input: int
    output: int
    cache_read: int
    write_5m: int
    write_1h: int
    context: int
    """The size of the context. If the request took several passes, this is the size of the last one."""
    fast: bool = False
    us_only: bool = False
    web_searches: int = 0
    flex: bool = False
    """The request used OpenAI's slower and cheaper tier."""
    recorded_usd: float | None = None
    """The client's own figure for the cost. It is used for a model that has no price."""
    unpriced_tier: bool = False
    """The service tier has no known price, so the cost at the standard price is a lower bound."""

    @property
    def cache_write(self) -> int:
        return self.write_5m + self.write_1h


class Request(Struct, frozen=True, gc=False):
    """One call of the API: a turn, or a side request outside any thread, such as a compaction."""

    id: str
    timestamp: float | None
    usages: tuple[Usage, ...]
    """The main model's usage, then any advisor or compaction passes. Empty if none was reported."""
    cost_usd: float | None
    complete: bool = True
    """False when a count is missing or a placeholder, which makes the cost a lower bound."""
    branch: str = ""
    purpose: Purpose = "turn"
    """Why it was sent. A `ping` is a request of `keep-warm`, which renews the main thread's cache.

    A `remainder` is what the client counted for a session beyond the requests that it still holds.
    """

    @property
    def message_id(self) -> str:
        """The id as the transcript has it. If that may not be unique, `id` adds a space and a suffix."""
        return self.id.partition(" ")[0]


class Totals(Struct, frozen=True, gc=False):
    """The tokens and the cost of some requests. `ledger.totals` adds them up."""

    requests: int
    input_tokens: int
    output_tokens: int
    cache_read_tokens: int
    cache_write_tokens: int
    cost_usd: float | None
    """The cost of the requests that have a price, or None if none has."""
    unpriced_requests: int
    incomplete_requests: int

    @property
    def sent_tokens(self) -> int:
        """The sum of the requests' contexts."""
        return self.input_tokens + self.cache_read_tokens + self.cache_write_tokens


class Turn(Struct, frozen=True, gc=False):
    """One request of a thread, and what its context held."""

    turn: int
    request: Request
    model: str
    prompt_tokens: int | None
    """The size of the context, as the API reported it."""
    size: int
    """The sum of `composition`. It equals `prompt_tokens`, and is an estimate where that is None."""
    composition: tuple[int, ...]
    """Tokens by category, in the order of `CATEGORIES`."""
    entered: range
    """Positions in `Thread.blocks` of the blocks first sent in this turn."""
    started: float | None
    """When the request was sent, which is when the cache's lifetime starts."""
    ttl: int | None
    """The cache's lifetime in seconds, or None if it has no fixed lifetime."""
    rates: Rates | None
    """The model's prices, or None if it has none. Use `rates.at(size)`."""
    follows: int = 0
    """The turn that this one goes on from, or 0 for none. After a rewind it is not the turn before."""

    @property
    def parts(self) -> dict[Category, int]:
        return {c: n for c, n in zip(CATEGORIES, self.composition, strict=True) if n}

    @property
    def usage(self) -> Usage | None:
        return self.request.usages[0] if self.request.usages else None


class Shell(Struct, frozen=True, gc=False):
    """What a shell command line does, and what kind of output it gives."""

    action: Literal["read", "search", "shell"]
    program: str
    """The program that makes the output, with its subcommand but no arguments: `git diff`, `pytest`."""
    words: tuple[str, ...] = ()
    """That command's words, without wrappers and variable assignments."""
    paths: tuple[str, ...] = ()
    """The files that a read prints, resolved against the working folder."""
    ranged: bool = False
    """The command reads only a part of a file."""
    filtered: bool = False
    """The output already passes through a filter such as `tail` or `grep`."""
    writes: tuple[str, ...] = ()
    """Files that the line visibly changes."""
    output: str = "whole"
    """The kind of output, which decides how the guard may shorten it. See `filters.commands`."""


class Call(Struct, frozen=True, gc=False):
    """A tool call. A shell command counts as what it does: `cat` is a read and `rg` a search."""

    id: str
    tool: str
    action: Action
    subject: str
    """One short line for people: a path within the project, a command, a pattern, a query."""
    digest: int
    """A hash of the tool and its input, without any description. Compare it within one process only."""
    paths: tuple[str, ...] = ()
    """The files read, written or edited: absolute, with forward slashes."""
    ranged: bool = False
    shell: Shell | None = None
    scope: str = ""
    """The folder or glob to which a search tool was limited, or the type of a subagent."""
    lines_added: int | None = None
    lines_removed: int | None = None
    """The size of the change that an edit or a write asks for. A write does not say what it removes."""

    @property
    def written(self) -> tuple[str, ...]:
        """The files that the call visibly changes."""
        if self.shell:
            return self.shell.writes
        return self.paths if self.action in ("write", "edit") else ()

    @property
    def gist(self) -> str:
        """The subject. For a shell line it is only the command that makes the output, without any `cd`."""
        return " ".join(self.shell.words) if self.shell and self.shell.words else self.subject


class Content(Struct, frozen=True, gc=False):
    """Hashes and counts that are kept in place of the text of a result or a file."""

    digest: int
    line_count: int
    lines: Sequence[int] = ()
    """A hash of each line that is not blank, without its line number. Only a file's text has these."""
    failed: bool = False
    diagnostic: bool = False
    """Shell output that `cap.is_diagnostic` would let pass whole."""
    images: int = 0
    cut_tokens: int = 0
    """An estimate of what `ctxtop guard` cut from this output before it was sent."""
    sections: tuple[tuple[str, int], ...] = ()
    """An instruction file's headings, each with its number of lines."""
    guard_tokens: float = 0
    guard_keeps: float = 1
    """The guard's estimate of this output, and the share of it that its filters would leave."""
    exit_code: int | None = None
    """The exit status of a shell command, where the result states it."""


class Span(Struct, frozen=True, gc=False):
    """Consecutive turns in which a block was sent at one size."""

    first_turn: int
    last_turn: int | None
    """The last of the turns, or None while the block is still in the window."""
    tokens: int
    ended_by: Departure | None = None


class Block(Struct, frozen=True, gc=False):
    """One thing in the window, such as a prompt, a tool's result or a tool's definition."""

    index: int
    """The position in `Thread.blocks`. Pending blocks are numbered on from there."""
    category: Category
    kind: str
    """A finer division of the category.

    system: `system`. tools: `definition`, `schema` (loaded on demand). memory: `instructions`, `skill`.
    user: `prompt`, `image`, `document`, `shell`, `file` (an @mention). tool_input: `call`. tool_result:
    `result`, `web_result` (of a search that the server ran). injected: `hook`, `reminder`, `notification`,
    `command`, `meta`, `file` (put back after a compaction), `skill_listing` and `agent_listing` (one block
    for each skill or agent), `mcp_instructions` and `deferred_tools` (one for each server), `unlogged`, or
    the client's own name for an attachment. The other categories use their own name.
    """
    name: str
    """The tool, skill, MCP server, hook or file path that it belongs to. It may be empty."""
    label: str
    tokens: int
    """The size with which it entered the window."""
    basis: Basis
    spans: tuple[Span, ...]
    """The turns that sent it. There are none while it is pending."""
    call: Call | None = None
    """The call behind a tool's input or result, a loaded schema, or a notification."""
    content: Content | None = None
    """What is kept of the text of a result, an instruction file, an attached file or a written file."""
    offset: int = -1
    """Where the client finds its record again, or -1 if the transcript does not hold its text."""
    part: int = 0
    """The position among the parts of that record."""
    time: float | None = None
    """When its record was written."""

    @property
    def first_turn(self) -> int:
        return self.spans[0].first_turn

    def last_turn(self, now: int) -> int:
        """Return the last turn that sent it, in a thread of `now` turns."""
        return self.spans[-1].last_turn or now

    def tokens_at(self, turn: int) -> int:
        """Return its size in that turn's context, or 0 if it was not in the window."""
        for span in self.spans:
            if span.first_turn <= turn and (span.last_turn is None or turn <= span.last_turn):
                return span.tokens
        return 0

    def stretches(self, first: int, last: int) -> Iterator[tuple[int, int, int]]:
        """Yield its spans within turns `first` to `last`, each as (first turn, last turn, tokens)."""
        for span in self.spans:
            start, end = max(span.first_turn, first), min(span.last_turn or last, last)
            if start <= end:
                yield start, end, span.tokens

    def token_turns(self, first: int, last: int) -> int:
        return sum((end - start + 1) * tokens for start, end, tokens in self.stretches(first, last))


class Event(Struct, frozen=True, gc=False):
    """Something that happened to a thread between two turns."""

    kind: EventKind
    turn: int
    """The first turn that it affects, which may be the one still to come."""
    cause: str | None = None
    """A cache miss's cause, a compaction's trigger, an error's status, or the new model."""
    tokens: int | None = None
    """What a miss rewrote, the context before a compaction, or what left the window."""
    cost_usd: float | None = None
    time: float | None = None
    """When a compaction ended."""
    idle: bool = False
    """The client made this compaction by itself during a break, and not because the window was full."""


class Window(Struct, frozen=True, gc=False):
    """The limits of a thread's context."""

    tokens: int
    """The most that the model accepts."""
    gauge: int
    """The window that the client works with, which may be smaller. Percentages are of this."""
    compact_at: int | None
    """The size at which the client compacts, or None if automatic compaction is off."""
    source: str
    """The strongest evidence for these figures, in words for the user."""


class Piece(Struct, frozen=True, gc=False):
    """The first `size` bytes of an earlier file, which a thread goes on from."""

    path: Path
    size: int
    copied: bool = False
    """The file belongs to another session, which paid for the requests in it."""


def locate(earlier: Sequence[Piece], path: Path, offset: int) -> tuple[Path, int]:
    """Return the file that holds an offset of a thread, and the position in that file."""
    for piece in earlier:
        if offset < piece.size:
            return piece.path, offset
        offset -= piece.size
    return path, offset


class Thread(Struct, frozen=True, gc=False):
    """One context window: the main conversation, or a subagent."""

    id: str
    kind: Literal["main", "subagent"]
    path: Path
    window: Window
    windows: Mapping[str, Window]
    """The window of each model that was used. `window` is that of the latest model."""
    turns: tuple[Turn, ...]
    blocks: tuple[Block, ...]
    """Every block that was ever sent, in the order in which they entered the context."""
    events: tuple[Event, ...]
    pending: tuple[Block, ...]
    """The blocks that are in the transcript but have not been sent yet."""
    upcoming: tuple[int, ...]
    """An estimate of the next turn's composition: what stays, and what is pending."""
    mentions: Mapping[str, Sequence[int]]
    """The turns that mention each file that was read, from its first read on, in ascending order."""
    title: str = ""
    """A subagent's description, or else the start of the first prompt. Never store it."""
    agent_type: str = ""
    parent_id: str | None = None
    parent_tool_use_id: str | None = None
    finished: bool | None = None
    disk_instructions: tuple[Block, ...] = ()
    """The instruction files on disk today, if the transcript records none. They have no spans."""
    client: Annotated[str, "own"] = "claude"
    earlier: tuple[Piece, ...] = ()
    """The earlier files that `path` goes on from. Offsets count through these first."""
    launches: tuple[tuple[int, float], ...] = ()
    """The first turn and the starting time of each process of the client that ran the main thread.

    A process reads most settings only as it starts. A resume is a new process, and `/clear` is not. Where
    the start is not recorded, the time is that of the first thing that the process wrote.
    """
    pings: tuple[float, ...] = ()
    """When `keep-warm` renewed the main thread's cache, oldest first."""

    @property
    def just_compacted(self) -> bool:
        """Whether no turn has followed the last compaction, so that only `upcoming` says what is left."""
        for event in reversed(self.events):
            if event.turn <= len(self.turns):
                break
            if event.kind == "compaction":
                return True
        return False

    @property
    def open_calls(self) -> list[Block]:
        """The calls of the last reply that have no result yet: they still run, or wait for the user."""
        answered = {block.call.id for block in self.pending if block.call and block.category == "tool_result"}
        return [b for b in self.pending if b.kind == "call" and b.call and b.call.id not in answered]

    def compactions(self) -> list[int]:
        """Return the first turn after each compaction."""
        return sorted({event.turn for event in self.events if event.kind == "compaction"})

    def window_of(self, model: str) -> Window:
        return self.windows.get(model, self.window)

    def growth(self, turn: Turn) -> int:
        """Return how much larger the turn's context is than that of the turn that it goes on from."""
        if turn.follows:
            return turn.size - self.turns[turn.follows - 1].size
        return sum(self.blocks[index].tokens for index in turn.entered)

    def launched_at(self, turn: int) -> float | None:
        """Return when the process that sent this turn was started."""
        return next((started for first, started in reversed(self.launches) if first <= turn), None)

    def block_id(self, block: Block) -> str:
        """Return an id that is unique in the session."""
        return f"{self.id}:{block.index}"


class RateLimit(Struct, frozen=True, gc=False):
    """How much of one usage limit has been used."""

    name: str
    used_percent: float
    resets_at: float | None
    samples: tuple[tuple[float, float], ...] = ()
    """When the percentage changed and to what, oldest first."""
    reported_at: float | None = None
    """When the request was made that brought this figure."""
    account: str = ""
    """The real path of the client's folder, which stands for one login. It is empty if unknown."""


class ClientStatus(Struct, frozen=True, gc=False):
    """What the client last reported about a session's window and the usage limits."""

    recorded_at: float
    model: str
    window_tokens: int | None
    gauge: int | None
    rate_limits: tuple[RateLimit, ...]


class Diagnostics(Struct, frozen=True, gc=False):
    """What could not be read or understood in a session's files."""

    skipped_lines: int
    unknown_records: Mapping[str, int]
    unknown_models: tuple[str, ...]
    notices: tuple[str, ...]
    """A sentence for each kind of damage, limit or unreadable file that was met."""
    partial_files: int = 0
    """Transcripts that could not be read, or that end in the middle of a record, as a running one may."""
    unread_bytes: int | None = 0
    """The size of the skipped lines and of any cut last line, or None if a whole file is unreadable."""

    @property
    def damaged_lines(self) -> int:
        """The skipped lines, and one more for each partial file."""
        return self.skipped_lines + self.partial_files


class Session(Struct, frozen=True, gc=False):
    """One conversation with its subagents."""

    id: str
    path: Path
    project: str
    """The working folder, from the first record that names one."""
    title: str
    """What to call it on the user's own screen: `given_title`, or else the start of the first prompt."""
    branch: str
    version: str
    threads: tuple[Thread, ...]
    """The main thread first. It is always there, even with no turn yet."""
    side_requests: tuple[Request, ...]
    totals: Totals
    diagnostics: Diagnostics
    status: ClientStatus | None = None
    given_title: GivenTitle = GivenTitle("")
    baseline: Baseline = Baseline()

    @property
    def main(self) -> Thread:
        return self.threads[0]

    @property
    def client(self) -> str:
        return self.main.client


class Finding(Struct, frozen=True, gc=False):
    """One case of waste, found by a rule."""

    rule: str
    thread: str
    turn: int
    """The turn of the wasteful call. If no call caused the waste, it is the first turn that is affected."""
    certain: bool
    subject: str
    """The file, command, tool or cause by which findings that repeat are grouped."""
    blocks: tuple[int, ...]
    """Positions in `Thread.blocks`."""
    tool_use_ids: tuple[str, ...]
    tokens: int
    token_turns: int
    cost_usd: float | None
    message: str
    fix: str
    spares: tuple[int, ...] = ()
    """The turns whose requests the fix does without."""


class Saving(Struct, frozen=True, gc=False):
    """What a lever, a tier or any set of levers would have saved. Dollars are None if unpriced."""

    token_turns: int
    gross_usd: float | None
    eager_usd: float | None
    net_usd: float | None
    expected_usd: float | None = None

    @property
    def usd(self) -> float | None:
        """The one figure to show: the expected saving, or for a tier the net saving."""
        return self.net_usd if self.expected_usd is None else self.expected_usd

    @property
    def loses(self) -> bool:
        """Even at its best it would have cost money."""
        return (self.usd or 0) <= -HALF_A_CENT
