"""The ledger of one thread, which is advanced row by row."""

from bisect import bisect_right, insort
from collections.abc import Sequence
from operator import attrgetter

from msgspec.structs import replace

from ctxtop.clients import records as r
from ctxtop.core.model import CATEGORIES, Block, Event, Request, Turn
from ctxtop.core.pricing.table import Prices
from ctxtop.ledger import cache, departures, share
from ctxtop.ledger.branches import Branches, RowGroup, last_turn_at
from ctxtop.ledger.entry import LedgerEntry
from ctxtop.ledger.fixed_prompt import FixedPrompt
from ctxtop.ledger.models import ModelTracker
from ctxtop.ledger.pending_blocks import PendingBlocks
from ctxtop.ledger.reconcile import Arrival, admit
from ctxtop.ledger.sizer import Sizer
from ctxtop.ledger.totals import output_of
from ctxtop.ledger.turn_draft import TurnDraft
from ctxtop.ledger.window_contents import WindowContents

_TURN, _KIND = attrgetter("turn"), attrgetter("part.kind")
_PAUSE_SECONDS = 1_200
"""A compaction after a pause this long may have come at any size, so it says nothing about the window."""
_IDLE_COMPACTION_SECONDS = (3_000, 3_900)
_IDLE_COMPACTION_TOKENS = 100_000
"""Claude Code may compact a large context by itself shortly before a one-hour cache expires."""
_CACHE_STEP = 128
"""A cache with no fixed lifetime reports no writes: it takes in each prompt, in whole steps of this size."""


class ThreadLedger:
    def __init__(self, prices: Prices, tokenizer: str = "new") -> None:
        self.window = WindowContents()
        self.branches = Branches()
        self.pending = PendingBlocks()
        self.models = ModelTracker(prices, tokenizer)
        self.started: float | None = None
        self.revised: list[Request] = []
        """The requests that were closed or changed since the owner last emptied this list."""
        self._prices = prices
        self._sizer, self._fixed = Sizer(tokenizer), FixedPrompt()
        self._turns: list[Turn] = []
        self._events: list[Event] = []
        self._draft: TurnDraft | None = None
        self._replies: dict[str, tuple[int, RowGroup]] = {}
        self._last_input: float | None = None
        """When the last thing was written that the next turn will send."""
        self._expiries: dict[int, str | None] = {}
        """The closed turns whose cache had expired, each with anything else that had changed."""
        self._summary_tokens = 0
        """The client's estimate of a summary, which stands in until the summary is written."""
        # What has happened since the last turn.
        self._compacted = False
        self._change = ""
        self._unlogged: r.Unlogged | None = None
        # What any turn so far has reported: a size, and a use of the cache.
        self._measured = self._caches = False

    def feed(self, row: r.Row) -> None:
        if row.uuid in self.branches.groups:
            return
        if self.started is None:
            self.started = row.timestamp
        self._change, self._unlogged = self._change or row.change, self._unlogged or row.unlogged
        if row.reply:
            self._reply(row, row.reply)
            return
        if self._draft and row.uuid == self._draft.awaits and self._is_late(row, self._draft):
            self._admit_late(row, self._draft)
        elif row.mark is None or self._mark(row, row.mark):
            home = self.pending.calls.get(row.parts[0].tool_use_id) if row.parts else None
            answers = home is not None and row.parts[0].kind == "result"
            group = self.branches.place(row, home[1] if home and answers else None)
            if row.parts:
                added = self.pending.add(row, group, len(self._replies), self._compacted)
                self._last_input = added[0].time if added else row.timestamp
        else:
            self.branches.place(r.Row(row.uuid, row.parent))

    def start_here(self) -> None:
        """Make the open turn the first: all that is in the window enters with it."""
        draft = self._draft
        assert draft
        moved = self.window.restart()
        for group in set(self.branches.groups.values()):
            group.blocks = [moved[index] for index in group.blocks if index in moved]
            group.turn = 0
        self.pending.restart(self.window.blocks)
        self.started, self._replies = draft.started, {draft.reply.id: (1, draft.group)}
        self._turns, self._events, self.revised, self._expiries = [], [], [], {}
        draft.group.turn, draft.follows = 1, 0
        draft.arrival.turn, draft.entered, draft.shrunk = 1, range(len(moved)), 0

    def history(self, pings: Sequence[float] = ()) -> tuple[tuple[Turn, ...], tuple[Event, ...]]:
        """Return the turns and events so far. `pings` are the times at which the cache was renewed."""
        if self._draft is None:
            return (), tuple(self._events)
        turn, open_events = self._freeze(self._draft, pings)
        events = [self._after_pings(event, pings) for event in self._events] if pings else self._events
        later = bisect_right(events, turn.turn, key=_TURN)
        return (*self._turns, turn), (*events[:later], *open_events, *events[later:])

    def outlook(self) -> tuple[tuple[Block, ...], tuple[int, ...]]:
        """Return the pending blocks and the next turn's composition. Call `history` first."""
        entries, first = share.sent(self.pending.entries, None), len(self.window.blocks)
        self._sizer.size(entries)
        share.assume(entries, "estimated")
        upcoming = dict(zip(CATEGORIES, self.window.composition, strict=True))
        for entry in entries:
            upcoming[entry.part.category] += entry.tokens
        if self._compacted and not upcoming["summary"]:
            upcoming["summary"] = self._summary_tokens
        blocks = (replace(entry.block(first + n, ()), basis="estimated") for n, entry in enumerate(entries))
        return tuple(blocks), tuple(upcoming.values())

    def _mark(self, row: r.Row, mark: r.Mark) -> bool:
        """Apply the row's mark, and return whether the row's parts are messages."""
        turn = len(self._replies) + 1
        match mark:
            case r.Compaction() if not (mark.implied and self._compacted):
                self._compact(row, mark, turn)
            case r.Clearing():
                self._events.append(Event("clearing", turn, tokens=departures.clear(self.window, mark, turn)))
            case r.ApiError():
                self._events.append(Event("api-error", turn, mark.cause))
            case r.WindowHint():
                self.models.hint(mark, row.timestamp)
            case r.SystemPromptUsed():
                self._fixed.use(mark.id)
                self._last_input = row.timestamp
            case r.SystemPromptRecord():
                self._fixed.offer(row, mark)
                self._itemise_startup(turn)
                return False
            case r.Schemas():
                self.pending.add_schemas(row)
                return False
        return True

    def _compact(self, row: r.Row, mark: r.Compaction, turn: int) -> None:
        before = mark.tokens_before or self.window.total or None
        draft, now, idle = self._draft, row.timestamp, False
        if mark.trigger == "auto" and before and not self._compacted and draft and draft.timestamp and now:
            pause = now - draft.timestamp
            if pause < _PAUSE_SECONDS:
                self.models.compacted(draft.reply.context or 0, draft.timestamp, before)
            elif before >= _IDLE_COMPACTION_TOKENS and not any(
                e.part.starts_work for e in self.pending.entries
            ):
                idle = _IDLE_COMPACTION_SECONDS[0] <= pause <= _IDLE_COMPACTION_SECONDS[1]
        segment = self.branches.between(*mark.segment) if mark.segment and not mark.preserved else []
        root = self.branches.restart(row)
        root.turn = turn - 1
        self.pending.entries = departures.compact(
            self.window, self.pending.entries, mark, segment, root, turn
        )
        self._events.append(Event("compaction", turn, mark.trigger, before, time=now, idle=idle))
        self._compacted, self._summary_tokens = True, mark.tokens_after

    def _itemise_startup(self, turn: int) -> None:
        """Replace start-up cost with the tools, which some clients record only after the first reply."""
        draft = self._draft
        if draft is None or not self.window.held("startup") or not (entries := self._fixed.recorded_late()):
            return
        self._sizer.size(entries)
        if turn == 2 and self._is_untouched(draft):
            draft.arrival.entries[:0] = entries
            self._admit_again(draft)
        else:
            self.window.shrink(round(departures.expected(entries)), turn, ["startup"], "resized")
            self.pending.entries[:0] = entries

    def _reply(self, row: r.Row, reply: r.Reply) -> None:
        """Add a row to its turn, which may be a new one, the open one or a closed one."""
        draft = self._draft
        if known := self._replies.get(reply.id):
            number, group = known
            group = self.branches.place(row, group)
            if draft is None or number != draft.arrival.turn:
                self._revise_closed(number, reply)
                if group is known[1] and any(part.call for part in row.parts):
                    self.pending.add(row, group, len(self._replies), False)
                return
            if reply is not draft.reply:
                self._revise_open(draft, reply)
        else:
            self._close()
            draft = self._draft = self._open(row, reply)
            group = draft.group
        draft.entries += self.pending.add(row, group, draft.arrival.turn, False)

    def _open(self, row: r.Row, reply: r.Reply) -> TurnDraft:
        """Start a turn: work out what left the context and what entered it."""
        turn, window = len(self._turns) + 1, self.window
        before = self._turns[-1].usage if self._turns else None
        if before and reply.ttl is None:
            before = replace(before, cache_read=before.context - _CACHE_STEP, write_5m=0)
        intact = cache.is_intact(before, reply.usage)
        switched = self.models.use(reply.model)
        retokenized = self._sizer.use(self.models.tokenizer) and turn > 1
        fixed, fixed_change = self._fixed.changes(window, turn)
        pending, self.pending.entries = fixed + self.pending.entries, []
        self._sizer.size([entry for entry in pending if entry.output is None])

        pending, group = self._follow_branch(row, pending, reply.context, intact)
        thinking = window.held("thinking")
        if retokenized:
            pending = departures.drop_thinking(window, pending, None, turn)
            departures.retokenize(window, pending, reply.context, self.models.tokenizer, turn)
        elif switched or (not self.models.keeps_thinking and any(e.part.category == "user" for e in pending)):
            pending = departures.drop_thinking(window, pending, reply.context, turn)
        if switched:
            self._events.append(Event("model-change", turn, reply.model))

        departed = self._turns[-1].size - window.total if self._turns else 0
        if self._compacted or switched:
            change: str | None = "compaction" if self._compacted else "model-changed"
        elif fixed_change or self._change:
            change = fixed_change or self._change
        elif departed > 0:
            change = "thinking-dropped" if window.held("thinking") < thinking else "messages-changed"
        else:
            change = "tools-loaded" if "schema" in map(_KIND, pending) else None
        answered_at, sent_at = row.timestamp, self._last_input
        if sent_at is None or (answered_at and answered_at < sent_at):
            sent_at = answered_at
        opening = not self._measured
        arrival = Arrival(turn, pending, group.parent or group, opening, self._compacted, intact, departed)
        arrival.unlogged, self._unlogged = self._unlogged, None
        draft = TurnDraft(reply, group, answered_at, sent_at, arrival, change, last_turn_at(group.parent))
        group.turn = turn
        draft.awaits = self.branches.unseen_parent(row)
        self._replies[reply.id] = (turn, group)
        self._compacted, self._last_input, self._change = False, None, ""
        self._admit(draft, row.version)
        return draft

    def _follow_branch(
        self, row: r.Row, pending: list[LedgerEntry], reported: int | None, cache_intact: bool
    ) -> tuple[list[LedgerEntry], RowGroup]:
        """Apply any rewind. Return what is still pending, and the reply's group."""
        turn, fork = len(self._turns) + 1, self.branches.fork(row)
        if fork and not self._measured and all(group.parent_missing for group in fork.abandoned):
            reported = None  # with the start-up cost still unknown, it cannot contradict the links
        if fork is None or not departures.bears_out(self.window, pending, fork, reported, cache_intact):
            return pending, self.branches.start_reply(row, None)
        kept, left = departures.rewind(self.window, pending, fork, turn)
        group, rewound = self.branches.start_reply(row, fork), bool(fork.dropped)
        for entry in pending:
            if entry.group and entry.group in fork.abandoned:
                if entry.group.parent_missing:  # it was written ahead of this reply, which it follows
                    entry.group = group
                    self.pending.entries.append(entry)
                else:
                    rewound |= entry.part.kind == "prompt"
        if rewound:
            self._events.append(Event("rewind", turn, tokens=left))
        return kept, group

    def _admit(self, draft: TurnDraft, version: str = "") -> None:
        window, reply, first = self.window, draft.reply, len(self.window.blocks)
        draft.shrunk += admit(window, draft.arrival, reply.context)
        draft.composition, draft.entered = tuple(window.composition), range(first, len(window.blocks))
        self.models.observe(reply, draft.timestamp, version)
        self._measured = self._measured or reply.context is not None
        self._caches = self._caches or bool(reply.usage and reply.usage.cache_read + reply.usage.cache_write)

    def _is_untouched(self, draft: TurnDraft) -> bool:
        """Return whether nothing has left the window since the open turn was admitted."""
        return not self._compacted and draft.composition == tuple(self.window.composition)

    def _is_late(self, row: r.Row, draft: TurnDraft) -> bool:
        return bool(row.uuid) and isinstance(row.mark, r.AgentLink | None) and self._is_untouched(draft)

    def _admit_late(self, row: r.Row, draft: TurnDraft) -> None:
        """Add a row to the open turn, which was sent the row although the file has it later."""
        arrival, draft.awaits = draft.arrival, self.branches.unseen_parent(row)
        self.branches.groups[row.uuid] = arrival.group
        if entries := self.pending.add(row, arrival.group, arrival.turn - 1, arrival.after_compaction):
            del self.pending.entries[-len(entries) :]
            self._sizer.size(entries)
            arrival.entries += entries
            self._admit_again(draft)

    def _admit_again(self, draft: TurnDraft) -> None:
        first = draft.entered.start
        for group in {draft.arrival.group, *(entry.group for entry in draft.arrival.entries)}:
            while group and group.blocks and group.blocks[-1] >= first:
                group.blocks.pop()
        self.window.take_back(first)
        self._admit(draft)

    def _revise_open(self, draft: TurnDraft, reply: r.Reply) -> None:
        old = draft.reply
        if reply.supersedes(old) and (reply.context == old.context or self._is_untouched(draft)):
            draft.reply = replace(
                reply, model=old.model, branch=old.branch, miss_cause=reply.miss_cause or old.miss_cause
            )
            if reply.context != old.context:
                self._admit_again(draft)

    def _revise_closed(self, number: int, reply: r.Reply) -> None:
        """Let a late row raise a closed turn's cost. The turn's blocks keep their sizes."""
        turn = self._turns[number - 1]
        if reply.usage and reply.usage.output > output_of(turn.request):
            cost = self._prices.cost(reply.usages, turn.request.timestamp)
            request = replace(turn.request, usages=reply.usages, cost_usd=cost)
            self._turns[number - 1] = replace(turn, request=request)
            self.revised.append(request)

    def _close(self) -> None:
        if draft := self._draft:
            self._sizer.learn(draft.arrival.entries)
            turn, events = self._freeze(draft)
            self._turns.append(turn)
            self.revised.append(turn.request)
            for event in events:
                insort(self._events, event, key=_TURN)
                if event.cause == "expired":
                    self._expiries[turn.turn] = draft.cache_change

    def _after_pings(self, event: Event, pings: Sequence[float]) -> Event:
        """Return the event, with another cause if it is a miss of a cache that pings had kept alive."""
        if event.kind != "cache-miss" or event.turn not in self._expiries:
            return event
        before, turn = self._turns[event.turn - 2], self._turns[event.turn - 1]
        return cache.miss(before, turn, None, self._expiries[event.turn], pings) or event

    def _freeze(self, draft: TurnDraft, pings: Sequence[float] = ()) -> tuple[Turn, list[Event]]:
        before = self._turns[-1] if self._turns else None
        self._sizer.size(draft.entries)
        turn = draft.freeze(before, self._prices)
        events = [Event("shrink", turn.turn, tokens=draft.shrunk)] if draft.shrunk else []
        if before and self._caches:
            missed = cache.miss(before, turn, draft.reply.miss_cause, draft.cache_change, pings)
            events += [missed] if missed else []
        return turn, events
