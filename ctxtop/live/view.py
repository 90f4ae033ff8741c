"""The state that the inspector's panes share: the open session, the selected turn and the toggled levers."""

import time
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from ctxtop.core.model import Saving, Session, Thread
from ctxtop.core.settings import Settings
from ctxtop.ledger.carry import Carry
from ctxtop.live.jobs import Jobs
from ctxtop.live.snapshot import Snapshot
from ctxtop.views.holders import Holdings, holdings
from ctxtop.views.marks import NO_MARKS, FindingMarks, marks_of
from ctxtop.views.rewind import rewound
from ctxtop.views.timeline import Moment, moment

if TYPE_CHECKING:
    from ctxtop.views.conversation import Conversation
    from ctxtop.views.savings import CombinedSaving, Recommended
    from ctxtop.views.session import SessionAnalysis

_SETTLE_SECONDS = 0.15
"""The wait before an analysis, so that a held key or a burst of lines can end first."""
_FRAME_SECONDS = 0.025
"""The wait before quick work, so that the gauge is painted first."""
_REST_RATIO = 4
"""An analysis is followed by a rest of this many times its length."""

Curve = tuple[tuple[int | str, Saving], ...]


class Analysis(Struct, frozen=True):
    """One run of the rules and levers over the open session, or over its turns up to the selected one."""

    report: "SessionAnalysis"
    marks: FindingMarks
    lacking: bool
    """Whether some of the session could not be read, which makes its cost a lower bound."""
    cursor: int | None
    """The turn that the session was rewound to."""
    settings: Settings
    seconds: float
    """How long the analysis took."""


class View:
    """The shared state, on the UI thread. All work that grows with a session's length goes to the workers."""

    def __init__(self, settings: Settings, quick: Jobs, slow: Jobs, changed: Callable[[], None]) -> None:
        self.settings = settings
        self.snapshot: Snapshot | None = None
        self.cursor: int | None = None
        """The selected turn, or None to follow the session as it grows."""
        self.paused_at = 0
        """How many turns there were when following ended."""
        self.pulled: frozenset[str] = frozenset()
        """The levers and tiers that the user has toggled."""
        self._recommended: Recommended = {}
        self._quick, self._slow, self._changed = quick, slow, changed
        self._carry: tuple[Thread, Carry] | None = None
        self._clear()

    def _clear(self) -> None:
        self.conversation: Conversation | None = None
        self.whole: Analysis | None = None
        self.earlier: Analysis | None = None
        """The analysis up to a turn that was selected. `whole` is that of the whole session."""
        self.holdings: Holdings | None = None
        self.combined: CombinedSaving | None = None
        """The replay of the toggled levers over the whole session, for the graph and the gauge."""
        self.combined_so_far: CombinedSaving | None = None
        self.curves: dict[str, Curve] = {}
        self._curves_asked: dict[str, Analysis] = {}
        self._analysed: Session | None = None
        self._awaiting: Callable[[SessionAnalysis], object] | None = None

    @property
    def thread(self) -> Thread:
        assert self.snapshot
        return self.snapshot.timeline.thread

    @property
    def turn(self) -> int:
        return self.cursor or len(self.thread.turns)

    @property
    def moment(self) -> Moment:
        return moment(self.thread, self.cursor)

    @property
    def marks(self) -> FindingMarks:
        return self.whole.marks if self.whole else NO_MARKS

    @property
    def so_far(self) -> Analysis | None:
        """Return the analysis up to the selected turn. It lags a moment behind, and names its own turn."""
        return (self.cursor and self.earlier) or self.whole

    def removed(self, turn: int) -> int:
        """Return the tokens that the toggled levers would take out of a turn's context."""
        by_turn = self.combined.removed.get(self.thread.id, ()) if self.combined else ()
        return by_turn[turn - 1] if 0 < turn <= len(by_turn) else 0

    def take(self, snapshot: Snapshot) -> None:
        """Show a new snapshot, which may be of another session, and start the work on it."""
        before, self.snapshot = self.snapshot, snapshot
        turns = len(self.thread.turns)
        if before is None or before.wanted is not snapshot.wanted:
            self.cursor, before = None, None
        # What was worked out points into the blocks, which only a rewritten transcript has fewer of.
        if before is None or len(self.thread.blocks) < len(before.timeline.thread.blocks):
            self._quick.forget()
            self._slow.forget()
            self._clear()
        if snapshot.wanted.turn and snapshot.loaded == 1 and (before is None or before.loaded < 1):
            self.cursor, self.paused_at = snapshot.wanted.turn, turns
        if self.cursor and self.cursor > turns:
            self.cursor = None
        self._changed()
        self._study()

    def _study(self) -> None:
        """Work out all that the gauge did not wait for."""
        if self.snapshot and self.snapshot.loaded == 1 and self._analysed is not self.snapshot.session:
            self._analysed = self.snapshot.session
            work = partial(_conversation, self.snapshot.session, self.thread, self.conversation)
            self._quick.submit("conversation", work, self._keep_conversation, _FRAME_SECONDS)
            self._find_holders()
            delay = max(_SETTLE_SECONDS, self.whole.seconds * _REST_RATIO) if self.whole else _FRAME_SECONDS
            self._analyse(delay)
            if self.cursor and self.earlier is None:
                self._analyse_so_far()

    def _keep_conversation(self, conversation: "Conversation") -> None:
        self.conversation = conversation
        self._changed()

    def when_analysed(self, use: Callable[["SessionAnalysis"], object]) -> None:
        """Call `use` with an up-to-date report, at once if there is one."""
        assert self.snapshot
        report = self.whole.report if self.whole and self.whole.settings is self.settings else None
        if report and report.session is self.snapshot.session:
            use(report)
        else:
            self._awaiting = use
            if self.snapshot.loaded == 1:
                self._analyse(0)

    def cursor_for(self, turn: int | None) -> int | None:
        """Return the cursor that selects a turn. The last turn is now, unless a compaction came after it."""
        turns = len(self.thread.turns)
        last = turns if self.thread.just_compacted else turns - 1
        return None if turn is None or turn > last or not turns else max(turn, 1)

    def select(self, turn: int | None) -> None:
        turn = self.cursor_for(turn)
        if turn == self.cursor:
            return
        if self.cursor is None:
            self.paused_at, self.earlier = len(self.thread.turns), None
        self.cursor = turn
        self._changed()
        self._find_holders()
        self._analyse_so_far()

    def toggle(self, name: str) -> None:
        self.pulled ^= {name}
        self._changed()
        self._replay_toggled()

    def set_dial(self, name: str, value: int | str) -> None:
        self.settings = replace(self.settings, dials={**self.settings.dials, name: value})
        self._changed()
        self._analyse(0)
        if self.cursor:
            self._analyse_so_far()

    def recommend(self, levers: "Recommended") -> None:
        """Take the levers that pay over the user's whole history. Only those are advised."""
        self._recommended = levers
        if levers and self.snapshot:
            self._analyse(0)
            self._analyse_so_far()

    def want_curve(self, name: str) -> None:
        from ctxtop.views.savings import curve

        if (analysis := self.so_far) and self._curves_asked.get(name) is not analysis:
            self._curves_asked = {name: analysis}
            work = partial(curve, analysis.report.session, self.settings, name)
            self._slow.submit("curve", work, partial(self._keep_curve, name))

    def _keep_curve(self, name: str, points: Curve) -> None:
        self.curves = {**self.curves, name: points}
        self._changed()

    def _analysis_job(self, cursor: int | None) -> Callable[[], Analysis]:
        assert self.snapshot
        return partial(
            _analysis, self.snapshot.session, self.thread, cursor, self.settings, self._recommended
        )

    def _analyse(self, delay: float) -> None:
        self._slow.submit("whole", self._analysis_job(None), self._keep_analysis, delay)

    def _analyse_so_far(self) -> None:
        self._slow.cancel("earlier")
        if self.cursor:
            work = self._analysis_job(self.cursor)
            rest = min(self.whole.seconds, 1) if self.whole else 0
            self._slow.submit("earlier", work, self._keep_analysis, max(_SETTLE_SECONDS, rest))
        else:
            self._replay_toggled()

    def _keep_analysis(self, analysis: Analysis) -> None:
        if analysis.cursor:
            self.earlier = analysis
        else:
            self.whole, use, self._awaiting = analysis, self._awaiting, None
            if use:
                use(analysis.report)
        self._changed()
        self._find_holders()
        self._replay_toggled()

    def _replay_toggled(self) -> None:
        if not (self.pulled and self.whole and self.so_far):
            self._keep_combined((None, None))
            return
        sessions = self.whole.report.session, self.so_far.report.session
        self._slow.submit(
            "combined", partial(_price_pulled, *sessions, self.settings, self.pulled), self._keep_combined
        )

    def _keep_combined(self, savings: "tuple[CombinedSaving | None, CombinedSaving | None]") -> None:
        if self.pulled or self.combined:
            self.combined, self.combined_so_far = savings if self.pulled else (None, None)
            self._changed()

    def _find_holders(self) -> None:
        work = partial(
            self._holdings, self.thread, self.moment.turn, self.so_far.marks if self.so_far else NO_MARKS
        )
        self._quick.submit("holders", work, self._keep_holdings, _FRAME_SECONDS)

    def _holdings(self, thread: Thread, turn: int, marks: FindingMarks) -> Holdings:
        """Build the holders. This runs on the quick worker, which alone uses `_carry`."""
        if self._carry is None or self._carry[0] is not thread:
            self._carry = thread, Carry(thread)
        return holdings(thread, turn, self._carry[1], marks.waste)

    def _keep_holdings(self, found: Holdings) -> None:
        self.holdings = found
        self._changed()


def _conversation(session: Session, thread: Thread, before: "Conversation | None") -> "Conversation":
    from ctxtop.views.conversation import conversation_of

    return conversation_of(session, thread, before)


def _analysis(
    session: Session, thread: Thread, cursor: int | None, settings: Settings, recommended: "Recommended"
) -> Analysis:
    # Imported here, on the slow thread, so that the first frame waits for no rule.
    from ctxtop.views.missing_data import unread
    from ctxtop.views.session import analyse

    began = time.thread_time()
    report = analyse(rewound(session, thread, cursor) if cursor else session, settings, recommended)
    marks = marks_of(report.findings, thread)
    return Analysis(report, marks, bool(unread(session)), cursor, settings, time.thread_time() - began)


def _price_pulled(
    whole: Session, so_far: Session, settings: Settings, names: frozenset[str]
) -> "tuple[CombinedSaving, CombinedSaving]":
    from ctxtop.views.savings import price_together

    of_whole = price_together(whole, settings, sorted(names))
    return of_whole, of_whole if so_far is whole else price_together(so_far, settings, sorted(names))
