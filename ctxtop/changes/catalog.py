"""All the changes, and what they say about a lever: how to pull it, and whether it is pulled already."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from importlib import import_module
from pkgutil import iter_modules

from msgspec.structs import replace

from ctxtop.analysis.levers import LEVERS
from ctxtop.changes import kinds
from ctxtop.changes.change import Change, ManualChange, StartupUse
from ctxtop.clients.advice import Item
from ctxtop.clients.registry import CLIENTS
from ctxtop.core.baseline import Baseline, PresentSettings, Setting
from ctxtop.core.context import Context
from ctxtop.core.model import Risk, Session

AnyChange = Change | ManualChange

_HIGH_REGRET = 0.1


def _find_changes() -> Iterator[type[Change]]:
    for file in iter_modules(kinds.__path__):
        module = import_module(f"{kinds.__name__}.{file.name}")
        for name, found in vars(module).items():
            is_change = isinstance(found, type) and issubclass(found, Change)
            if is_change and found.__module__ == module.__name__ and not name.startswith("_"):
                yield found


CHANGES: Mapping[str, type[Change]] = {kind.name: kind for kind in _find_changes()}


def change_for(
    client: str, lever: str, setting: Setting, settings: PresentSettings | None = None
) -> AnyChange | None:
    """Return the change that pulls a lever in a client, or None if no setting does.

    With `settings`, a line to paste fits the user's present settings file.
    """
    for kind in _changes_of(client):
        if kind.lever and kind.lever.name == lever:
            return kind.for_setting(setting)
    directions = CLIENTS[client].advice.by_hand(lever, setting, settings or PresentSettings())
    if directions is None or not directions.line:
        return None
    pulled = LEVERS[lever]
    # To really cut what the model often goes back for is a high risk, whatever the lever says of itself.
    risk = "high" if pulled.regret_at(setting) >= _HIGH_REGRET else pulled.risk_at(setting)
    return ManualChange(
        client=client,
        plan_name=lever,
        title=pulled.title(setting),
        lines=(directions.line,),
        how=directions.text,
        why=f"{pulled.reason(setting)} {directions.text}",
        risk=risk,
        pulls=((lever, setting),),
        setting=setting,
    )


def how_to(client: str, lever: str, setting: Setting) -> str:
    """Return a sentence or two on how to pull a lever, or on what comes nearest."""
    if change := change_for(client, lever, setting):
        return change.how
    directions = CLIENTS[client].advice.by_hand(lever, setting, PresentSettings())
    return directions.text if directions else "No setting exists."


def risk_of(client: str, lever: str, setting: Setting) -> Risk:
    change = change_for(client, lever, setting)
    return change.risk if change else LEVERS[lever].risk_at(setting)


def proposals(
    client: str, baseline: Baseline, stops_of: Callable[[str], Iterable[Setting]], use: StartupUse
) -> list[AnyChange]:
    """Return every change that a plan may choose from: each lever at each stop, and what is never used."""
    found = [
        change_for(client, lever, stop, baseline.settings) for lever in LEVERS for stop in stops_of(lever)
    ]
    found += [change for kind in _changes_of(client) for change in kind.from_use(use, baseline)]
    return [change for change in found if change]


def baseline_of(session: Session) -> Baseline:
    turns = session.main.turns
    return _with_changes(session.baseline, session.client, turns[-1].model if turns else "")


def present_baseline(client: str, project: str, model: str, version: str, context: Context) -> Baseline:
    """Return the baseline of a session that ran in this project, on this model and version of its client."""
    return _with_changes(CLIENTS[client].baseline(project, [model], version, context), client, model)


def _with_changes(baseline: Baseline, client: str, model: str) -> Baseline:
    """Add what each change finds in the settings: that it is in force, or that it can add nothing."""
    pulled, trimmed, settled = dict(baseline.pulled), dict(baseline.trimmed), set(baseline.settled)
    for kind in _changes_of(client):
        for what, setting in kind.in_force(baseline.settings):
            if isinstance(what, Item):
                trimmed[what] = int(setting or 0)
            else:
                pulled[what] = setting
        if kind.lever and kind.adds_nothing(baseline.settings, model):
            settled.add(kind.lever.name)
    return replace(baseline, pulled=pulled, trimmed=trimmed, settled=frozenset(settled))


def _changes_of(client: str) -> list[type[Change]]:
    return [kind for kind in CHANGES.values() if kind.client == client]
