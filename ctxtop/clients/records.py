"""What a transcript's records mean, in terms that no client owns. Decoders make these for the ledger."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct, field

from ctxtop.clients.fields import moment
from ctxtop.core.model import Call, Category, Content, Purpose, Usage


class Part(Struct, gc=False):
    """Something that a record puts into the context. It becomes a `Block`, whose fields it shares."""

    category: Category
    kind: str
    name: str
    label: str
    text: bytes
    call: Call | None = None
    content: Content | None = None
    tool_use_id: str = ""
    failed: bool = False
    images: Sequence[tuple[int, int]] = ()
    """The width and height of each image, or (0, 0) for one that cannot be read."""
    unseen_tokens: int = 0
    """An estimate of what is sent with the text but not recorded, such as an older client's wrapper."""
    signature_bytes: int = 0
    """The length of a thinking block's signature, which grows with the thinking."""
    opaque: bool = False
    """The transcript does not hold what was sent, so only usage can size it."""
    optional: bool = False
    """It may not have been sent at all, and counts only where usage shows that it was."""
    unrendered: bool = False
    """It was rebuilt from an attachment's fields. A client that records renderings did not send it."""
    header: int = 0
    """The number of bytes at the start of a result that are the client's own wrapper."""
    exit_code: int | None = None
    """The exit status of a shell command, where the result states it."""

    @property
    def starts_work(self) -> bool:
        """The user typed this to set the model to work: a prompt, or a command that runs a skill."""
        return self.category == "user" and self.kind in ("prompt", "command")


def system_part(words: str) -> Part:
    return Part("system", "system", "", "system prompt", words.encode())


def summary_part(words: str) -> Part:
    """Return the part of a summary. One with no words is encrypted, and only usage can size it."""
    name = "summary of the conversation so far"
    return Part("summary", "summary", "", name, words.encode(), opaque=not words)


def image_part(size: tuple[int, int], *, opaque: bool) -> Part:
    width, height = size
    name = f"image {width}x{height}" if width else "image"
    return Part("user", "image", "", name, b"", images=[size], opaque=opaque)


class Reply(Struct, gc=False):
    """What one row says about the API response that it belongs to."""

    id: str
    model: str
    usages: tuple[Usage, ...]
    kept_output: int
    """The output of the last pass, which is what the next turn's context gains."""
    stopped: bool
    """The row gives a reason why the reply ended."""
    thinking_tokens: int = 0
    miss_cause: str | None = None
    """The API's own reason for a cache miss."""
    long_context: bool = False
    """The request asked for the model's larger window."""
    branch: str = ""
    whole: bool = True
    """The usage has all of the input. If not, the cost is a lower bound."""
    ttl: int | None = 300
    """The cache's lifetime until usage shows another, or None if it has no fixed lifetime."""

    @property
    def usage(self) -> Usage | None:
        return self.usages[0] if self.usages else None

    @property
    def context(self) -> int | None:
        """The size of the context, if the API reported it."""
        return self.usages[0].context or None if self.usages else None

    def supersedes(self, old: "Reply") -> bool:
        """Return whether this row has better usage than an earlier row of the same reply."""
        if self.usage is None or old.usage is None:
            return self.usage is not None
        return self.usage.output >= old.usage.output and (old.context is None or self.context is not None)


class Compaction(Struct, frozen=True, gc=False):
    """The client has replaced the conversation with a summary."""

    trigger: str | None = None
    tokens_before: int | None = None
    tokens_after: int = 0
    """The client's estimate of the messages that are left, without the system prompt and tools."""
    preserved: frozenset[str] = frozenset()
    """The ids of the rows that stay."""
    segment: tuple[str, str] | None = None
    """The first and last row that stay, from clients that do not list them all."""
    loaded_tools: frozenset[str] = frozenset()
    """The tools whose loaded schemas stay."""
    implied: bool = False
    """It is known only from a summary row, which may belong to a compaction that was already seen."""


class Clearing(Struct, frozen=True, gc=False):
    """The client has taken the results of these calls out of the context."""

    tool_use_ids: frozenset[str]


class ApiError(Struct, frozen=True, gc=False):
    cause: str | None


class SystemPromptRecord(Struct, frozen=True, gc=False):
    """The row's parts are the system prompt, and the tools too if `has_tools`."""

    has_tools: bool
    id: str = ""
    """Only a record of what a request really sent has an id. It outranks any record without one."""


class SystemPromptUsed(Struct, frozen=True, gc=False):
    """A request is being sent with the `SystemPromptRecord` of this id."""

    id: str


class Schemas(Struct, frozen=True, gc=False):
    """The row's parts are the text of schemas that a ToolSearch has loaded."""


class WindowHint(Struct, frozen=True, gc=False):
    """The row names the model, or states a size of the window."""

    model: str = ""
    gauge: int | None = None
    window: int | None = None


class AgentLink(Struct, frozen=True, gc=False):
    """The row ties a subagent to the call that started it."""

    agent_id: str
    tool_use_id: str
    finished: bool


class ModelCall(Struct, frozen=True, gc=False):
    """The row records a side request. One row may name the model, and the next one give the usage."""

    model: str
    request_id: str = ""
    usages: tuple[Usage, ...] = ()
    purpose: Purpose = "other"


Mark = (
    Compaction
    | Clearing
    | ApiError
    | SystemPromptRecord
    | SystemPromptUsed
    | Schemas
    | WindowHint
    | AgentLink
    | ModelCall
)
"""What a row means, apart from the parts that it adds."""


class Unlogged(Struct, frozen=True, gc=False):
    """An event at which the client may add something to the context without recording it."""

    category: Category
    label: str
    most: int
    """The most tokens that the event can explain."""


class Row(Struct, gc=False):
    """One record of a transcript."""

    uuid: str
    parent: str | Literal[False] | None
    """The parent's id, or None for a root. False means that the row simply follows the row before."""
    sidechain: bool = False
    """It belongs to a subagent, though it is written among the rows of the main thread."""
    offset: int = -1
    stamp: object = None
    """The timestamp as the transcript has it."""
    version: str = ""
    cwd: str = ""
    parts: Sequence[Part] = ()
    reply: Reply | None = None
    mark: Mark | None = None
    is_prompt: bool = False
    """It is a user message and no tool result, so a rewind can cut the conversation here."""
    rendered: bool = False
    """It is an attachment that records the text which was sent."""
    change: str = ""
    """A change that it shows and that empties the cache: one of `ledger.cache.CAUSES`."""
    unlogged: Unlogged | None = None
    copied: bool = False
    """It is history that a fork took over. It is in the context, but another thread paid for it."""

    @property
    def timestamp(self) -> float | None:
        return moment(self.stamp)


class Evidence(Struct, gc=False):
    """What a thread's own records say about the window of one model."""

    peaks: list[tuple[float, int]] = field(default_factory=list)
    """The time and size of each context that no later one has reached, oldest and largest first."""
    version: str = ""
    long_context: bool = False
    gauge: int | None = None
    window: int | None = None
    compacted: tuple[int, int] | None = None
    """A size at which the client still went on, and the next size, at which it compacted by itself."""
    gauge_time: float = 0
    compacted_time: float = 0
    """When `gauge` was stated, and when the client went on at the first size of `compacted`."""
    ended: float | None = None
    """When a subagent's thread had its last turn. It is None for a main thread, which may go on."""

    @property
    def peak(self) -> int:
        """The largest context that was sent."""
        return self.peaks[0][1] if self.peaks else 0

    def since(self, time: float) -> "Evidence":
        """Return only what was seen from this time on."""
        return Evidence(
            peaks=[(seen, size) for seen, size in self.peaks if seen >= time],
            version=self.version,
            long_context=self.long_context,
            gauge=self.gauge if self.gauge_time >= time else None,
            window=self.window,
            compacted=self.compacted if self.compacted_time >= time else None,
        )


class AgentNote(Struct, frozen=True, gc=False):
    """What a client knows about a subagent, apart from its rows."""

    agent_type: str = ""
    description: str = ""
    tool_use_id: str = ""
    finished: bool | None = None
    parent: str = ""
    """The thread that started it, where no call shows that."""
