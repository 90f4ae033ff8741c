"""The sections on savings: the changes first, and folded away every lever and the tiers.

The levers take a while to load, so only the notes that a brief report leaves out import them.
"""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from ctxtop.clients.registry import CLIENTS
from ctxtop.draw.columns import MINOR, Column, number_column, words_column
from ctxtop.draw.units import about, about_dollars, percent
from ctxtop.render.document import Section, Table
from ctxtop.render.documents.shared import ratio, sentences
from ctxtop.store.report import LeverTotal, paying

if TYPE_CHECKING:
    from ctxtop.views.savings import Savings

_QUALITY = "Quality is not priced: what a lever takes from the model can cost more in mistakes than it saves."
_UNPRICED = "No price is known, so no saving is either."


def _title(lever: LeverTotal) -> str:
    return lever.title or lever.name


def _usd(lever: LeverTotal) -> float | None:
    return lever.saving.usd


_RISK: Column[LeverTotal] = words_column("Risk", lambda lever: lever.risk or "")
_SAVING: Column[LeverTotal] = number_column("Would save", lambda lever: about_dollars(_usd(lever)))


def changes_section(
    levers: Sequence[LeverTotal], cost: float | None, brief: bool, remark: str = "", mixed: bool = False
) -> Section:
    """List the changes that would have paid over many sessions, which may be `mixed` from several clients."""

    def notes(lever: LeverTotal) -> Sequence[str]:
        if (lever.client, lever.name) == ("claude", "compact-earlier"):
            return ["`ctxtop plan` chooses between this and compacting between prompts."]
        return [f"`{lever.command}`"] if brief else [_summary(lever), _how(lever)]

    return _changes(levers, cost, notes, remark, mixed)


def of_session(savings: "Savings", client: str, brief: bool) -> tuple[Section, Section, Section]:
    """Return one session's sections on changes, on every lever and on the tiers."""
    levers = [
        LeverTotal(it.lever, it.setting, it.risk, it.saving, (), it.command, client, title=it.title)
        for it in savings.levers
    ]
    advised = {
        it.lever: f"It pays over your history too. {it.how}" for it in savings.actions if it.recommended
    }
    advised |= {it.lever: it.how for it in savings.actions if it.supported is False}

    def notes(lever: LeverTotal) -> Sequence[str]:
        how = [advised[lever.name]] if lever.name in advised else []
        return how if brief else [_summary(lever), *how]

    remarks = []
    if savings.guard:
        remarks.append(f"The guard has already saved {about_dollars(savings.guard.net_usd)}.")
    if any(it.supported is None for it in savings.actions):
        remarks.append("A change holds for every session: `ctxtop plan` says which pay over all of yours.")
    reach = (
        f"Tool results were {about(percent(savings.reach))} of all that was sent." if savings.reach else ""
    )
    return (
        _changes(levers, savings.cost_usd, notes, " ".join(remarks), mixed=False),
        all_levers(levers, brief, reach),
        tiers([LeverTotal(it.tier, None, None, it.saving, ()) for it in savings.tiers], brief),
    )


def all_levers(levers: Sequence[LeverTotal], brief: bool, remark: str = "") -> Section:
    def notes(lever: LeverTotal) -> Sequence[str]:
        if brief or lever.pays:
            return ()
        return [_summary(lever)] if lever.command else [_summary(lever), _how(lever)]

    columns: tuple[Column[LeverTotal], ...] = (
        words_column("Lever", _title),
        words_column("Name", lambda lever: lever.name, need=MINOR),
        _RISK,
        _SAVING,
    )
    losing = ", ".join(lever.name for lever in levers if lever.saving.loses)
    outro = f"Better left alone, as it would lose money: {losing}." if losing else ""
    intro = sentences("Every lever alone. They overlap, so never add them up.", remark)
    return Section("All levers", intro, Table(levers, columns, bar=_usd, notes=notes), outro, folded=True)


def tiers(rows: Sequence[LeverTotal], brief: bool) -> Section:
    def members(tier: LeverTotal) -> Sequence[str]:
        if brief:
            return ()
        from ctxtop.analysis.levers import TIERS

        levers = TIERS.get(tier.name, {}).items()
        return [", ".join(f"{name} {at:,}" if at else name for name, at in levers)]

    table = Table(rows, (words_column("Tier", lambda tier: tier.name), _SAVING), bar=_usd, notes=members)
    intro = "Several levers replayed together, so that no token counts twice."
    return Section("Tiers", intro, table, folded=True)


def _changes(
    levers: Sequence[LeverTotal],
    cost: float | None,
    notes: Callable[[LeverTotal], Sequence[str]],
    remark: str,
    mixed: bool,
) -> Section:
    if not (rows := paying(levers)):
        none = _UNPRICED if cost is None else "No change to your settings would have saved a cent."
        return Section("Changes", sentences(none, remark))
    columns = [words_column("Change", _title), _RISK]
    if mixed:
        columns.append(words_column("Client", lambda lever: lever.client))
    columns += [
        number_column("Of cost", lambda it: about(percent(ratio(_usd(it), cost))), need=MINOR),
        _SAVING,
    ]
    intro = sentences(
        "What each would have saved alone, after the cache and going back for what it cut.", remark
    )
    table = Table(rows, columns, bar=_usd, notes=notes)
    return Section("Changes", intro, table, _QUALITY, headline=_SAVING)


def _summary(lever: LeverTotal) -> str:
    from ctxtop.analysis.levers import LEVERS

    return LEVERS[lever.name].summary if lever.name in LEVERS else "Another release of ctxtop priced this."


def _how(lever: LeverTotal) -> str:
    from ctxtop.analysis.levers import LEVERS
    from ctxtop.changes.catalog import how_to

    known = lever.name in LEVERS and lever.client in CLIENTS
    return how_to(lever.client, lever.name, lever.setting) if known else ""
