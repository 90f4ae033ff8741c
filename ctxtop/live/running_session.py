"""A running session as the board shows it. Only its latest turns are looked at, so this is cheap."""

import re
from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from ctxtop.clients.activity import Activity
from ctxtop.core.model import Block, Request, Session, Thread
from ctxtop.ledger.totals import add_known
from ctxtop.live.roster import SILENT_SECONDS
from ctxtop.store.spend import trend
from ctxtop.store.summary import SessionSummary
from ctxtop.views.agents import absent_agents
from ctxtop.views.block_names import subject_of, tool_of
from ctxtop.views.now import Outlook, cache_seconds_left, outlook
from ctxtop.views.timeline import moment

_PACE_SECONDS = 600
"""The hourly cost is projected from the last ten minutes."""
_MIN_PACE_SECONDS = 120
_TREND_SAMPLES = 256
_QUESTION_TOOLS = ("AskUserQuestion", "request_user_input", "question")
_LEADING_CD = re.compile(r"^cd [\w./~-]+ && ")


class RunningSession(Struct, frozen=True):
    session: Session
    summary: SessionSummary
    activity: Activity
    ahead: Outlook
    call: str
    """The tool call that has no result yet, such as `Bash: make test`."""
    question: str
    """What the session asks the user, or wants permission for. Empty if it does neither."""
    since: float | None
    """When it began to wait, or made that call, or began to work."""
    usd_per_hour: float | None
    """This includes its subagents, but not its teammates."""
    subagents: tuple[Thread, ...]
    """The subagents that are working."""
    trouble: str = ""
    """Why the figures may be out of date or incomplete."""
    teammates: "tuple[RunningSession, ...]" = ()

    @property
    def team(self) -> "tuple[RunningSession, ...]":
        return self, *self.teammates

    @property
    def cost_usd(self) -> float | None:
        return add_known(row.session.totals.cost_usd for row in self.team)

    @property
    def doing(self) -> str:
        return self.activity.describe(self.question if self.activity.state == "waiting" else self.call)

    @property
    def held_up(self) -> bool:
        """Whether it or a teammate cannot go on without the user."""
        return any(it.activity.held_up for it in self.team)

    @property
    def turns_to_compaction(self) -> int | None:
        return self.ahead.forecast.turns.likely if self.ahead.forecast else None

    def aged(self, now: float) -> "RunningSession":
        """Return the row with whatever the passing of time has changed, apart from its countdowns."""
        lapsed = self.ahead.cache and not self.ahead.cache.lapsed and self.cache_seconds_left(now) == 0
        if lapsed or self.subagents:
            return row_of(self.session, self.activity, now, self.trouble)
        pace = self.usd_per_hour and _pace(self.session, self.summary.started, now)
        return self if pace == self.usd_per_hour else replace(self, usd_per_hour=pace)

    def cache_seconds_left(self, now: float) -> float | None:
        """Count down from the last request or ping. Return None if there is no cache with a lifetime."""
        return cache_seconds_left(self.session.main, now) if self.ahead.cache else None


def row_of(session: Session, activity: Activity, now: float, trouble: str = "") -> RunningSession:
    main, summary = session.main, _summary(session, activity, now)
    awaited = {block.call.id for thread in session.threads for block in thread.open_calls if block.call}
    subagents = tuple(
        thread
        for thread in session.threads[1:]
        if not thread.finished and _is_working(thread, activity, thread.parent_tool_use_id in awaited, now)
    )
    call = _current_call(main, subagents, activity)
    if activity.state == "waiting":
        since = activity.since or summary.ended
    else:
        called = main.turns[-1].request.timestamp if call and main.turns else None
        since = max(called or 0, activity.since or 0)
    return RunningSession(
        session=session,
        summary=summary,
        activity=activity,
        ahead=outlook(main, len(main.turns), now),
        call=_tool_and_subject(call) if call else "",
        question=_question(call, activity) if call else "",
        since=since or None,
        usd_per_hour=_pace(session, summary.started, now),
        subagents=subagents,
        trouble=trouble,
    )


def arranged(rows: Sequence[RunningSession]) -> tuple[RunningSession, ...]:
    """Put teammates under their lead, and the sessions that need the user first."""
    leads = {row.session.id for row in rows if not row.activity.lead}
    teams = []
    for row in rows:
        if row.activity.lead not in leads:
            mates = tuple(it for it in rows if it.activity.lead == row.session.id)
            teams.append(replace(row, teammates=mates) if mates else row)
    return tuple(sorted(teams, key=_board_order))


def open_call_words(thread: Thread) -> str:
    """Describe the thread's first call that has no result yet, or return "" if there is none."""
    return next(map(_tool_and_subject, thread.open_calls), "")


def requests_after(session: Session, start: float) -> Iterator[Request]:
    """Yield the requests since `start`, without going through earlier turns. A fork's copies occur twice."""
    for thread in session.threads:
        for turn in reversed(thread.turns):
            if (turn.request.timestamp or 0) < start:
                break
            yield turn.request
    yield from (request for request in session.side_requests if (request.timestamp or 0) >= start)


def _current_call(main: Thread, subagents: Sequence[Thread], activity: Activity) -> Block | None:
    """Return the call that is under way, or the one that most likely waits for the user."""
    if activity.waiting_for == "prompt":
        return None
    calls = main.open_calls
    if activity.waiting_for == "question":
        calls.sort(key=lambda block: block.name not in _QUESTION_TOOLS)
    elif activity.waiting_for == "permission":
        # A call that has started a subagent has had its permission already.
        started = {thread.parent_tool_use_id for thread in subagents}
        own = [block for block in calls if block.call and block.call.id not in started]
        theirs = [block for thread in subagents for block in thread.open_calls[:1]]
        calls = own or (theirs if len(theirs) == 1 else calls)
    return calls[0] if calls else None


def _question(call: Block, activity: Activity) -> str:
    if not activity.held_up:
        return ""
    is_plain = call.name in _QUESTION_TOOLS or bool(call.call and call.call.shell)
    return _subject(call) if is_plain else _tool_and_subject(call)


def _tool_and_subject(call: Block) -> str:
    return ": ".join(filter(None, (tool_of(call), _subject(call))))


def _subject(block: Block) -> str:
    """Give a shell line whole, since `subject_of` would shorten `rm -r build && make` to `make`."""
    return _LEADING_CD.sub("", block.call.subject) if block.call and block.call.shell else subject_of(block)


def _summary(session: Session, activity: Activity, now: float) -> SessionSummary:
    """Summarise a session without going through all its turns, and so with no peak or top finding."""
    main, shown = session.main, moment(session.main, None)
    ends = (turn for thread in session.threads for turn in (*thread.turns[:1], *thread.turns[-1:]))
    times = [at for turn in ends if (at := turn.request.timestamp)] or [activity.since or now]
    step = len(main.turns) // _TREND_SAMPLES + 1
    sizes = [turn.size for turn in reversed(main.turns[::-step])]
    return SessionSummary(
        id=session.id,
        path=session.path,
        project=session.project,
        title=session.title,
        named=bool(session.given_title),
        branch=session.branch,
        model=shown.model,
        started=min(times),
        ended=max(times),
        turns=len(main.turns),
        subagents=len(session.threads) - 1,
        totals=session.totals,
        size=shown.size if sizes else None,
        estimated=shown.estimated,
        composition=shown.composition,
        gauge=main.window.gauge,
        compact_at=main.window.compact_at,
        trend=trend(sizes),
        liveness=activity.state,
        client=session.client,
        skipped_lines=session.diagnostics.damaged_lines,
        absent_subagents=absent_agents(session),
    )


def _is_working(subagent: Thread, activity: Activity, is_awaited: bool, now: float) -> bool:
    if is_awaited:
        return activity.waiting_for != "prompt"
    last = subagent.turns[-1].request.timestamp if subagent.turns else None
    is_recent = last is not None and now - last < SILENT_SECONDS
    return is_recent and (subagent.finished is False or bool(subagent.open_calls))


def _pace(session: Session, started: float, now: float) -> float | None:
    recent = {request.id: request.cost_usd for request in requests_after(session, now - _PACE_SECONDS)}
    if not recent:
        unpriced = session.totals.unpriced_requests and session.totals.cost_usd is None
        undated = any(turn.request.timestamp is None for turn in session.main.turns[-1:])
        return None if unpriced or undated else 0.0
    seconds = min(max(now - started, _MIN_PACE_SECONDS), _PACE_SECONDS)
    return None if (usd := add_known(recent.values())) is None else usd * 3600 / seconds


def _board_order(row: RunningSession) -> tuple[int, float, str]:
    """Order by the longest held up, then the latest to finish, then the working by their start."""
    if row.held_up:
        return 0, row.since or 0, row.session.id
    if row.activity.state == "waiting":
        return 1, -(row.since or 0), row.session.id
    return 2, -row.summary.started, row.session.id
