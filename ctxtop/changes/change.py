"""`Change`: everything that ctxtop knows about one change to Claude Code's settings.

A subclass describes a kind of change, such as `CompactWindow`. An instance holds its value, such as 233,000
tokens. The defaults here suit a change that sets a few values, so most subclasses are short.
"""

import shlex
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any, ClassVar, Self

from msgspec import Struct, field

from ctxtop.analysis.levers.lever import Lever
from ctxtop.changes import edits, plugin
from ctxtop.changes.edits import Edit, SettingsHook
from ctxtop.changes.measures import Measure
from ctxtop.clients.advice import Item
from ctxtop.core.baseline import Baseline, Keys, PresentSettings, Setting
from ctxtop.core.change_log import LoggedChange, Undo
from ctxtop.core.messages import UserError
from ctxtop.core.model import Risk, Turn
from ctxtop.core.numbers import AmbiguousNumber
from ctxtop.core.pricing.ids import normalise
from ctxtop.core.pricing.table import Prices
from ctxtop.core.unchecked import at, table_at

Pull = tuple[str | Item, Setting]
"""A lever's name with its setting, or a start-up item with the tokens of it that stay."""

_HOOK_BLOCKERS = ("disableAllHooks", "allowManagedHooksOnly")
"""The settings that stop hooks, mods and the status line."""

BREAKS_AND_SIZE, CONTEXT, MODELS, OTHER = HEADINGS = (
    "Breaks and size",
    "What the context holds",
    "Models",
    "Other",
)


class StartupUse(Struct, frozen=True):
    """What the user's sessions show about the use of the start-up."""

    sessions: int = 0
    idle: Mapping[Item, int] = field(default_factory=dict)
    """The items that every session is known not to have used, with how many sessions loaded each."""
    lean: Mapping[Item, int] = field(default_factory=dict)
    """What a lean start trims, with the tokens of each item that stay."""
    why_unknown: str = ""
    """The reason why nothing can be called unused, if there is one. `idle` and `lean` are then empty."""


class SetupOption(Struct, frozen=True):
    """An option of `ctxtop setup` that belongs to one change."""

    flag: str
    help: str
    metavar: str | None = None
    """None for an option that takes no value."""


class Typed(Struct, frozen=True):
    """What the user typed after a change's name, with what else is needed to make a change of it."""

    value: str = ""
    option: str | bool | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    startup_use: Callable[[], StartupUse] = StartupUse
    """Calling it reads every session, which can take seconds."""


class Overrule(Struct, frozen=True):
    """A value that keeps a change from working."""

    place: Keys
    source: str
    value: object


class Change(Struct, frozen=True):
    name: ClassVar[str]
    """The word after `ctxtop setup`."""
    summary: ClassVar[str]
    """What it does, in a few words for the list of changes."""
    heading: ClassVar[str]
    """The group in which that list shows it."""
    rank: ClassVar[int] = 0
    """The place that it has in that group. Changes that give up less come first."""
    argument: ClassVar[str] = ""
    """The value that it takes, as the help shows it."""
    takes_many: ClassVar[bool] = False
    """Whether it takes several values, each of which is a change of its own."""
    option: ClassVar[SetupOption | None] = None

    lever: ClassVar[Lever[Any] | None] = None
    """The lever that prices what it would save."""
    by_name_only: ClassVar[bool] = False
    """If true, `plan --write` never makes it."""

    always_includes: "ClassVar[tuple[Change, ...]]" = ()
    """Other changes that come with it."""
    places: ClassVar[tuple[Keys, ...]] = ()
    """The settings that it writes. A project's or an administrator's value there overrules it."""
    hooks: ClassVar[tuple[SettingsHook, ...]] = ()
    """The hooks that it installs."""
    runs_ctxtop: ClassVar[bool] = False
    """Whether it has Claude Code run this copy of ctxtop, through a hook, the mod or the status line."""
    oldest_client: ClassVar[str] = ""
    """The first version of Claude Code in which it works, if that matters."""
    overruled_by: ClassVar[tuple[str, ...]] = ()
    """Other settings and, in capitals, environment variables that overrule it."""
    starts_at_once: ClassVar[bool] = False
    """Whether a running Claude Code follows it. Otherwise it needs a restart."""
    stops_at_once: ClassVar[bool] = False
    """Whether a running Claude Code follows when it is undone."""

    is_saving: ClassVar[bool] = True
    """If false, it is not meant to save anything, and `ctxtop saved` leaves it out."""
    measure: ClassVar[Measure | None] = None
    """How `ctxtop saved` replays a later session without it. None if no transcript can show that."""
    caveat: ClassVar[str] = ""
    """What the figure in `ctxtop saved` leaves out."""

    client: ClassVar[str] = "claude"
    automatic: ClassVar[bool] = True
    """Whether `ctxtop setup` can make it. That is false only of a `ManualChange`."""

    # Making one

    @classmethod
    def parse(cls, typed: Typed) -> Self:
        """Return the change that the user asked for, or raise `UserError`."""
        return cls()

    @classmethod
    def for_setting(cls, setting: Setting) -> Self | None:
        """Return the change that pulls its lever at this setting, or None if no value does that."""
        return cls()

    @classmethod
    def from_log(cls, value: str) -> Self | None:
        """Return the change that was logged with this value, or None if the value does not tell all of it."""
        return cls.parse(Typed(value))

    @classmethod
    def from_use(cls, use: StartupUse, baseline: Baseline) -> "Sequence[Self | ManualChange]":
        """Return the changes that a plan may propose because a part of the start-up is never used."""
        return ()

    # Naming it

    @property
    def title(self) -> str:
        return self.lever.title(self.setting) if self.lever else self.summary.capitalize()

    @property
    def value(self) -> str:
        """The value as the command line and the log give it."""
        return "" if self.setting is None else str(self.setting)

    @property
    def key(self) -> str:
        """The name under which it is recorded and undone. It is the same for every value."""
        return self.name

    @property
    def words(self) -> list[str]:
        """The arguments of `ctxtop setup` that make it."""
        return [self.name, self.value] if self.value else [self.name]

    @property
    def command(self) -> str:
        return shlex.join(["ctxtop", "setup", *self.words])

    @property
    def lines(self) -> tuple[str, ...]:
        """The lines that a plan shows for making it."""
        return (self.command,)

    @property
    def how(self) -> str:
        """A sentence that tells the user how to make it."""
        return f"Run `{self.command}` to {self.summary}."

    # What it saves

    @property
    def setting(self) -> Setting:
        """The position of its lever's dial."""
        return None

    @property
    def pulls(self) -> tuple[Pull, ...]:
        """What a replay does to price it. Empty if this value cannot be priced."""
        return ((self.lever.name, self.setting),) if self.lever else ()

    @property
    def unloads(self) -> tuple[Item, ...]:
        """The parts of the start-up that it takes out."""
        return tuple(item for item, _ in self.pulls if isinstance(item, Item))

    @property
    def plan_name(self) -> str:
        """The name that it has in a plan's JSON and in `plan --skip`."""
        return self.lever.name if self.lever else self.key

    @property
    def risk(self) -> Risk:
        return self.lever.risk_at(self.setting) if self.lever else "low"

    @property
    def why(self) -> str:
        return self.lever.reason(self.setting) if self.lever else ""

    @property
    def needs(self) -> str:
        """What is left to the user once it is made, if anything."""
        return self.lever.habit if self.lever else ""

    # Editing the settings, and undoing that

    def edit(self, settings: Mapping[str, Any]) -> Edit:
        """Return what to put into the user's settings, which hold these values now."""
        return Edit(hooks=self.hooks)

    def apply(self, text: str, settings: Mapping[str, Any], undo: Undo) -> tuple[str, Undo]:
        """Return the edited text and the way back. Override this only if an `Edit` cannot describe it."""
        return self.edit(settings).apply(text, undo)

    def notes(self, before: Baseline, latest_turn: Callable[[], Turn | None]) -> Iterator[str]:
        """Yield whole sentences that the user should read first. `latest_turn` reads the newest sessions."""
        return iter(())

    @classmethod
    def key_for(cls, value: str) -> str:
        """Return the key of the change that `--remove` means when it is given this value."""
        return cls.name

    @classmethod
    def undo(cls, text: str, undo: Undo) -> str:
        """Return the text without it. Its hooks are recognised even with no record."""
        text = edits.revert(text, undo)
        for hook in cls.hooks:
            text = hook.uninstall(text, undo)
        return text

    # Whether it is in force or overruled

    @classmethod
    def in_force(cls, settings: PresentSettings) -> tuple[Pull, ...]:
        """Return what the present settings pull of it already, whoever wrote them."""
        if cls.lever is None or any(cls.overrules(settings)):
            return ()
        files = (settings.own, *settings.higher.values())
        has_hook = any(hook.commands_in(values) for hook in cls.hooks for values in files)
        return ((cls.lever.name, None),) if has_hook else ()

    @classmethod
    def overrules(cls, settings: PresentSettings, model: str = "") -> Iterator[Overrule]:
        """Yield each value that overrules it, for one model or for any."""
        blockers = _HOOK_BLOCKERS if cls.runs_ctxtop else ()
        for name in (*blockers, *cls.overruled_by):
            place = ("env", name) if name.isupper() else (name,)
            if settings.is_on(*place):
                yield Overrule((name,), *settings.find(*place))
        for source, values in settings.higher.items():
            entries = [("modelSettings", name) for name in entries_for(model, values)]
            for rival in ((*above, *keys) for keys in cls.places for above in ((), *entries)):
                if (value := at(values, *rival)) is not None:
                    yield Overrule(rival, source, value)

    @classmethod
    def adds_nothing(cls, settings: PresentSettings, model: str) -> bool:
        """Return whether making it cannot change what a session on this model costs."""
        return any(cls.overrules(settings, model))

    # Measuring it afterwards

    @classmethod
    def measures(cls, made: LoggedChange, others: Collection[str]) -> tuple[Measure, ...]:
        """Return how to replay a session without it. `others` names the other changes that are in force."""
        return (cls.measure,) if cls.measure else ()

    @classmethod
    def why_unpriced(cls, made: LoggedChange, prices: Prices) -> str:
        """Return why `ctxtop saved` can give no figure for it, or "" if it can."""
        return "" if cls.measure else "no transcript shows what would have happened without it"


class ModChange(Change, frozen=True):
    """A change that switches on one part of ctxtop's mod."""

    switch: ClassVar[Keys]
    """The setting that switches the part on. It holds the position of the lever's dial, or else true."""

    oldest_client = "2.1.287"
    runs_ctxtop = True

    def edit(self, settings: Mapping[str, Any]) -> Edit:
        return Edit({self.switch: self.setting or True})

    @classmethod
    def undo(cls, text: str, undo: Undo) -> str:
        """Return the text without it. Its switch is recognised even with no record."""
        return edits.delete(super().undo(text, undo), cls.switch, undo)

    @classmethod
    def in_force(cls, settings: PresentSettings) -> tuple[Pull, ...]:
        value = cls.switched_to(settings)
        if cls.lever is None or not value or any(cls.overrules(settings)):
            return ()
        if cls.lever.dial is None:
            return ((cls.lever.name, None),)
        return ((cls.lever.name, value),) if isinstance(value, int) else ()

    @classmethod
    def switched_to(cls, settings: PresentSettings) -> object:
        """Return the value of its switch, or None if the whole mod is turned off."""
        return None if settings.value(*plugin.MOD_SWITCH) is False else settings.value(*cls.switch)


class ManualChange(Struct, frozen=True):
    """A change that the user makes by hand, such as a line for Codex's settings. A plan can propose it."""

    client: str
    plan_name: str
    title: str
    lines: tuple[str, ...]
    """The lines to paste."""
    how: str
    why: str
    risk: Risk
    pulls: tuple[Pull, ...]
    setting: Setting = None

    automatic: ClassVar[bool] = False
    by_name_only: ClassVar[bool] = False
    needs: ClassVar[str] = "paste the lines"

    @property
    def command(self) -> str:
        return "\n".join(self.lines)


def entries_for(model: str, settings: Mapping[str, Any]) -> list[str]:
    """Return the names under `modelSettings` that apply to a model, or all of them if it is ""."""
    names = list(table_at(settings, "modelSettings"))
    if not model:
        return names
    model = normalise(model)
    by_id = [name for name in names if normalise(name) == model]
    return by_id + [name for name in names if name in model.split("-")]


def parse_number(parse: Callable[[str], float], typed: str, least: float, most: float, wanted: str) -> float:
    """Return the typed number if it is in the range. Otherwise raise `UserError` with `wanted`."""
    try:
        if least <= (number := parse(typed)) <= most:
            return number
    except AmbiguousNumber as error:
        raise UserError(str(error)) from None
    except ValueError:
        pass
    raise UserError(wanted)
