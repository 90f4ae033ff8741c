"""What advice needs to know about a client: its words for a fix, and the items of its start-up."""

from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path
from typing import Literal, NamedTuple

from msgspec import Struct, field

from ctxtop.core.baseline import PresentSettings, Setting
from ctxtop.core.model import Block

ItemKind = Literal["mcp", "plugin", "skill", "tool", "file", "hook"]


class PasteableCommand(str):
    """A command line that the user can paste, as opposed to a sentence of advice."""


class Item(NamedTuple):
    """Something that is loaded whether or not the work needs it. A plugin stands for all its parts.

    It is a tuple because it must equal the plain `(kind, name)` pairs that are stored.
    """

    kind: ItemKind
    name: str

    @property
    def stem(self) -> "Item":
        """The part that all its spellings share.

        In the names of a plugin's tools, its dots become underscores, and nothing shows where its name ends.
        """
        name = self.name.lower()
        return Item(self.kind, name.replace(".", "_").partition("_")[0] if self.kind == "plugin" else name)


class Directions(Struct, frozen=True):
    """How to pull a lever by hand, or what comes nearest to it."""

    text: str
    line: str = ""
    """The line to paste into the client's settings. Empty if no setting pulls the lever."""


NEAREST_WITH_AGENTS_MD = {
    "ranged-read": "Ask in AGENTS.md to search a large file and then read a range.",
    "read-dedup": "Ask in AGENTS.md not to read again a file that has not changed.",
    "supersede": "Give loops of tests to a subagent, whose context is its own.",
}
"""What comes nearest to these levers in any client that reads AGENTS.md."""


def _listed_skill(block: Block) -> Item | None:
    return Item("skill", block.name) if block.kind == "skill_listing" else None


class Advice(Struct, frozen=True, kw_only=True):
    """A client's words and habits. An empty text means that the client has no such thing."""

    instruction_file: str
    compact: str
    """What the user types to compact."""
    clear: str
    """What the user types to start a new session."""
    edit_tool: str
    takes_brief: bool = False
    """Whether `compact` takes an instruction after it, and a hook can hand a text to the next session."""
    rewind: str = ""
    guard: bool = False
    """Whether ctxtop's guard can fold its shell output."""
    longer_cache: bool = False
    """Whether a setting makes the main thread's cache last an hour."""
    longer_subagent_cache: str = ""
    """The setting that makes a subagent's cache last an hour."""
    batch_prefix: str = ""
    """The start of a search for tools that loads several by name, with commas between them."""
    public_names: frozenset[str] = frozenset()
    """The names of its own tools and kinds of inserted text. A redacted report keeps them."""
    todo_tools: frozenset[str] = frozenset()
    """The tools that write the to-do list."""
    wait_tools: frozenset[str] = frozenset()
    """The tools that ask a running process for what it has printed since the last time."""
    reminders: Mapping[str, str] = field(default_factory=dict)
    """The `Block.kind` of each text that the client inserts again and again, with the fix for it."""
    file_reminder: str = ""
    """The reminder that shows a file again after something other than the edit tool has changed it."""
    team_notice: str = ""
    """The `Block.name` of a teammate's message, which comes whatever the model is told."""
    built_in_skills: frozenset[str] = frozenset()
    item_of: Callable[[Block], Item | None] = _listed_skill
    """Returns the start-up item that a block describes. Its name never holds what a hook printed."""
    items_used: Callable[[Block], Iterable[Item]] = lambda block: ()
    """Returns the items that a call, a typed command or a skill's body shows to be in use."""
    works_unasked: Callable[[Item, Path], bool] = lambda item, transcript: False
    """Returns whether a plugin may have a part that needs no call, so that no transcript shows its use."""
    lean_start: Callable[[Mapping[Item, int], Collection[Item]], dict[Item, int]] = lambda listed, used: {}
    """Returns what a lean start trims, given how many sessions loaded each item, and the items in use."""
    removal: Callable[[Item], str] = lambda item: ""
    """Returns the command that removes an item, or a sentence on how to. Empty if nothing removes it."""
    removal_caution: Callable[[Item, Path], str] = lambda item, transcript: ""
    """Returns what to say in place of that command if it may be unsafe. The text never names the item."""
    by_hand: Callable[[str, Setting, PresentSettings], Directions | None] = lambda lever, at, settings: None
    """Returns how to pull a lever that `ctxtop setup` cannot pull in this client."""
