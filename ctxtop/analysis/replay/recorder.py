"""Makes the whole recording of a session, with all the notes that the plan and `saved` need."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from ctxtop.analysis.levers import LEVERS, cuts_of, dial_setting
from ctxtop.analysis.levers.lever import CutInput
from ctxtop.analysis.recording import (
    LoadedItem,
    SessionRecording,
    SideCall,
    StoredCuts,
    ThreadNotes,
    ThreadRecording,
)
from ctxtop.analysis.rules import needless_turns
from ctxtop.core.model import Block, Finding, Session, Thread
from ctxtop.core.settings import Settings
from ctxtop.filters.commands import SAVED_SUFFIX
from ctxtop.ledger.startup import startup_items

_RERUN_WITHIN_TURNS = 3
_REREAD_WITHIN_TURNS = 20


def record_session(
    session: Session,
    recordings: Sequence[ThreadRecording],
    findings: Sequence[Finding],
    days: Mapping[str, str],
    settings: Settings,
) -> SessionRecording:
    """Complete the threads' recordings. `days` gives the local day of each request that counts, by its id."""
    threads = [
        replace(recording, notes=_notes(session, thread, settings, findings))
        for thread, recording in zip(session.threads, recordings, strict=True)
        if thread.turns or thread is session.main
    ]
    turns = session.main.turns
    launches = session.main.launches or [(1, turn.started or 0) for turn in turns[:1]]
    return SessionRecording(
        id=session.id,
        client=session.client,
        project=session.project,
        version=session.version,
        threads=threads,
        side_calls=list(_side_calls(session, days)),
        launches=[(turns[first - 1].started or at, at) for first, at in launches if first <= len(turns)],
    )


def _side_calls(session: Session, days: Mapping[str, str]) -> Iterator[SideCall]:
    for call in session.side_requests:
        if call.id in days and call.timestamp and call.cost_usd is not None:
            usage = call.usages[0]
            cached = usage.cache_read + usage.cache_write
            yield SideCall(
                day=days[call.id],
                time=call.timestamp,
                model=usage.model,
                size=cached + usage.input,
                read=usage.cache_read,
                cached=cached,
                output=usage.output,
                usd=call.cost_usd,
                ping=call.purpose == "ping",
            )


def _notes(session: Session, thread: Thread, settings: Settings, findings: Sequence[Finding]) -> ThreadNotes:
    if not thread.turns:
        return ThreadNotes()
    guard_cuts, echoes, schemas = [], [], defaultdict(list)
    for block in thread.blocks:
        if block.content and block.content.cut_tokens:
            guard_cuts.append((block.index, program_of(block), block.content.cut_tokens))
        elif block.kind == "schema":
            schemas[block.name].append(block.index)
        elif block.kind == "command" and "PreCompact [" in block.label:
            echoes.append(block.index)
    return ThreadNotes(
        stored_cuts=list(_stored_cuts(CutInput(session, thread, settings))),
        items=list(_loaded_items(session, thread)),
        needless_turns=needless_turns(findings, thread),
        guard_cuts=guard_cuts,
        guard_refetches=_guard_refetches(thread) if guard_cuts else [],
        rereads=_rereads(thread),
        schemas=dict(schemas),
        brief_echoes=echoes,
    )


def program_of(result: Block) -> str:
    """Name the program or the tool whose output a result is."""
    if not result.call:
        return ""
    return result.call.shell.program if result.call.shell else result.call.tool


def _stored_cuts(given: CutInput) -> Iterator[StoredCuts]:
    for name, lever in LEVERS.items():
        own = [dial_setting(name, given.settings)] if lever.stored and name in given.settings.dials else []
        for setting in dict.fromkeys((*lever.stored, *own)):
            if (effect := cuts_of(given, {name: setting})).cuts:
                yield StoredCuts(name, setting, effect.cuts, effect.unwritten)


def _loaded_items(session: Session, thread: Thread) -> Iterator[LoadedItem]:
    for found in startup_items(session):
        blocks = [block.index for block in found.blocks.get(thread.id, ()) if block.spans]
        if blocks and found.item.kind != "hook":
            yield LoadedItem(found.item.kind, found.item.name, blocks)


def _guard_refetches(thread: Thread) -> list[int]:
    """Find the reads of a saved output, and the commands that ran again soon after they were cut.

    A command that runs again after a file has changed is new work.
    """
    found = []
    cut_in: dict[tuple[str, ...], int] = {}
    for block in thread.blocks:
        if block.category != "tool_result" or not (call := block.call) or not block.content:
            continue
        words = call.shell.words if call.shell else (call.tool, call.subject, call.scope)
        if call.written:
            cut_in.clear()
        again = 0 < block.first_turn - cut_in.get(words, block.first_turn) <= _RERUN_WITHIN_TURNS
        if again or any(SAVED_SUFFIX in text for text in (*words, *call.paths, call.subject)):
            found.append(block.index)
        if block.content.cut_tokens:
            cut_in[words] = block.first_turn
    return found


def _rereads(thread: Thread) -> dict[int, list[int]]:
    """Find the first read, soon after each compaction, of each file that a compaction had removed."""
    compacted = set(thread.compactions())
    held: set[str] = set()
    lost: set[str] = set()
    rereads: dict[int, list[int]] = defaultdict(list)
    latest = 0
    for turn in thread.turns if compacted else ():
        if turn.turn in compacted:
            lost, held, latest = lost | held, set(), turn.turn
        for block in (thread.blocks[index] for index in turn.entered):
            if block.kind == "result" and block.call and (paths := set(block.call.paths)):
                soon = latest < turn.turn <= latest + _REREAD_WITHIN_TURNS
                if block.call.action == "read" and paths <= lost and soon:
                    rereads[latest].append(block.index)
                lost -= paths
                held |= paths
    return dict(rereads)
