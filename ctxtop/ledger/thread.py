"""One context window, advanced row by row."""

from collections import defaultdict
from dataclasses import replace

from ctxtop.ledger import cache, departures, share
from ctxtop.ledger.branches import Branches, Group
from ctxtop.ledger.entry import Entry
from ctxtop.ledger.fixed_prompt import FixedPrompt
from ctxtop.ledger.inbox import Inbox
from ctxtop.ledger.reconcile import Arrival, admit
from ctxtop.ledger.residency import Residency
from ctxtop.ledger.sizer import Sizer
from ctxtop.ledger.totals import output_of
from ctxtop.ledger.turn_draft import Draft, prompt_of, supersedes
from ctxtop.ledger.window import Evidence
from ctxtop.model import Block, Event, Request, Turn
from ctxtop.pricing.ids import normalise
from ctxtop.pricing.table import Prices
from ctxtop.transcript import records as r


class ThreadLedger:
    def __init__(self, prices: Prices) -> None:
        self.window = Residency()
        self.branches = Branches()
        self.inbox = Inbox()
        self.evidence: defaultdict[str, Evidence] = defaultdict(Evidence)
        """By normalised model id."""
        self.model = ""
        self.models: dict[str, None] = {}
        self.started: float | None = None
        self.revised: list[Request] = []
        """Requests closed or changed since the owner last emptied this list."""
        self._prices = prices
        self._sizer, self._fixed = Sizer(), FixedPrompt()
        self._turns: list[Turn] = []
        self._events: list[Event] = []
        self._draft: Draft | None = None
        self._replies: dict[str, tuple[int, Group]] = {}
        self._seen = Evidence()
        self._gauge: int | None = None
        self._compaction: r.Compaction | None = None
        self._change: str | None = None
        self._last_input: float | None = None
        self._keeps_thinking = True
        self._measured = self._caches = False

    @property
    def tokenizer(self) -> str:
        return self._sizer.tokenizer

    def feed(self, row: r.Row) -> None:
        if row.uuid in self.branches:
            return
        if self.started is None:
            self.started = row.timestamp
        if row.reply:
            self._reply(row, row.reply)
            return
        if row.mark is None or self._mark(row, row.mark):
            home = self.inbox.calls.get(row.parts[0].tool_use_id) if row.parts else None
            answers = home is not None and row.parts[0].kind == "result"
            group = self.branches.place(row, home[1] if home and answers else None)
            if row.parts:
                self.inbox.add(row, group, len(self._replies), self._compaction is not None)
                self._last_input = row.timestamp or self._last_input
        else:
            self.branches.place(r.Row(row.uuid, row.parent))

    def history(self) -> tuple[tuple[Turn, ...], tuple[Event, ...]]:
        """The turns and events so far, the open turn's too."""
        if self._draft is None:
            return (), tuple(self._events)
        turn, events = self._freeze(self._draft)
        later = len(self._events)
        while later and self._events[later - 1].turn > turn.turn:
            later -= 1
        return (*self._turns, turn), (*self._events[:later], *events, *self._events[later:])

    def pending(self) -> tuple[Block, ...]:
        """Call `history` first: it sizes the open reply."""
        entries = share.sent(self.inbox.pending, None)
        self._sizer.size(entries)
        share.assume(entries, "estimated")
        first = len(self.window.blocks)
        return tuple(replace(e.block(first + n, ()), basis="estimated") for n, e in enumerate(entries))

    def _mark(self, row: r.Row, mark: r.Mark) -> bool:
        """Returns whether the row's parts are messages."""
        turn = len(self._replies) + 1
        match mark:
            case r.Compaction() if not (mark.implied and self._compaction):
                self._compact(row, mark, turn)
            case r.Clearing():
                self._events.append(Event("clearing", turn, tokens=departures.clear(self.window, mark, turn)))
                self._change = self._change or "messages-changed"
            case r.ApiError():
                self._events.append(Event("api-error", turn, mark.cause))
            case r.WindowHint():
                self._gauge = self._seen.gauge = mark.gauge or self._gauge
                self.evidence[normalise(mark.model)].long_context |= "[1m]" in mark.model.lower()
                self.model = self.model if self._draft else mark.model or self.model
            case r.ShapeUsed():
                self._fixed.use(mark.id)
                self._last_input = row.timestamp or self._last_input
            case r.Shape():
                self._fixed.offer(row, mark)
                self._itemise_startup(turn)
                return False
            case r.Schemas():
                self.inbox.add_schemas(row)
                return False
        return True

    def _compact(self, row: r.Row, mark: r.Compaction, turn: int) -> None:
        before = mark.tokens_before or self.window.total or None
        segment = self.branches.between(*mark.segment) if mark.segment and not mark.preserved else []
        root = self.branches.restart(row)
        self.inbox.pending = departures.compact(self.window, self.inbox.pending, mark, segment, root, turn)
        self._events.append(Event("compaction", turn, mark.trigger, before))
        self._compaction, self._change = mark, "compaction"

    def _itemise_startup(self, turn: int) -> None:
        """Some clients record the tools only after the first reply, when they were already start-up cost."""
        draft = self._draft
        if draft is None or not self.window.held("startup") or not (entries := self._fixed.unnamed()):
            return
        self._sizer.size(entries)
        if turn == 2 and self._is_untouched(draft):
            draft.arrival.entries[:0] = entries
            self._admit_again(draft)
        else:
            self.window.shrink(round(departures.expected(entries)), turn, ["startup"])
            self.inbox.pending[:0] = entries

    def _reply(self, row: r.Row, reply: r.Reply) -> None:
        draft = self._draft
        if known := self._replies.get(reply.id):
            number, group = known
            group = self.branches.place(row, group)
            if draft is None or number != draft.arrival.turn:
                self._revise_closed(number, reply)
                self.inbox.add(row, group, len(self._replies), False)
                return
            if reply is not draft.reply:
                self._revise_open(draft, reply)
        else:
            self._close()
            draft = self._draft = self._open(row, reply)
            group = draft.group
        draft.entries += self.inbox.add(row, group, draft.arrival.turn, False)

    def _open(self, row: r.Row, reply: r.Reply) -> Draft:
        turn, prompt, tokenizer = len(self._turns) + 1, prompt_of(reply), self._sizer.tokenizer
        switched = reply.model != self.model or turn == 1
        switched = switched and self._use_model(reply.model, turn)
        fixed, changed = self._fixed.changes(self.window, turn)
        pending, self.inbox.pending = fixed + self.inbox.pending, []
        self._sizer.size([entry for entry in pending if entry.output is None])

        fork = self.branches.fork(row)
        if fork and departures.bears_out(self.window, pending, fork, prompt):
            pending, left = departures.rewind(self.window, pending, fork, turn)
            if fork.dropped or any(group.is_prompt for group in fork.abandoned):
                self._events.append(Event("rewind", turn, tokens=left))
                changed = changed or "messages-changed"
        else:
            fork = None
        group = self.branches.start_reply(row, fork)
        if self._sizer.tokenizer != tokenizer and turn > 1:
            pending = departures.drop_thinking(self.window, pending, None, turn)
            departures.retokenize(self.window, pending, prompt, self._sizer.tokenizer, turn)
        elif switched or (not self._keeps_thinking and any(e.part.category == "user" for e in pending)):
            held = self.window.held("thinking")
            pending = departures.drop_thinking(self.window, pending, prompt, turn)
            changed = changed or ("messages-changed" if self.window.held("thinking") < held else None)

        sent_at = self._last_input
        if sent_at is None or (row.timestamp is not None and sent_at > row.timestamp):
            sent_at = row.timestamp
        arrival = Arrival(
            turn, pending, group.parent or group, not self._measured, self._compaction is not None
        )
        change = (
            "compaction" if self._compaction else "model-changed" if switched else changed or self._change
        )
        draft = Draft(reply, group, row.timestamp, sent_at, arrival, change)
        self._replies[reply.id] = (turn, group)
        self._seen.version = row.version or self._seen.version
        self._compaction = self._change = self._last_input = None
        self._admit(draft)
        return draft

    def _use_model(self, model: str, turn: int) -> bool:
        """Returns whether this is a change of model, and not only of its spelling."""
        changed = turn > 1 and bool(model and self.model) and normalise(model) != normalise(self.model)
        self.models[model] = None
        if model or turn == 1:
            self.model, self._seen = model, self.evidence[normalise(model)]
            self._seen.gauge = self._gauge if turn == 1 else self._seen.gauge
            info = self._prices.model(model)
            self._keeps_thinking = info.keeps_thinking if info else True
            self._sizer.use(info.tokenizer if info else self._sizer.tokenizer)
        if changed:
            self._events.append(Event("model-change", turn, model))
        return changed

    def _admit(self, draft: Draft) -> None:
        usage, prompt = draft.reply.usages[0] if draft.reply.usages else None, prompt_of(draft.reply)
        before = self._turns[-1].usage if self._turns else None
        # Nothing can have left the middle of a prompt that was read from the cache whole.
        intact = bool(usage and before and 0 < before.cache_read + before.cache_write <= usage.cache_read)
        first = len(self.window.blocks)
        draft.shrunk += admit(self.window, draft.arrival, prompt, intact)
        draft.composition, draft.entered = (
            tuple(self.window.composition),
            range(first, len(self.window.blocks)),
        )
        self._measured |= prompt is not None
        self._caches |= bool(usage and (usage.cache_read or usage.cache_write))
        self._seen.peak = max(self._seen.peak, prompt or 0)
        self._seen.long_context |= draft.reply.long_context

    def _is_untouched(self, draft: Draft) -> bool:
        return self._change is None and draft.composition == tuple(self.window.composition)

    def _admit_again(self, draft: Draft) -> None:
        first = draft.entered.start
        for group in {draft.arrival.group, *(entry.group for entry in draft.arrival.entries)}:
            while group and group.blocks and group.blocks[-1] >= first:
                group.blocks.pop()
        self.window.take_back(first)
        self._admit(draft)

    def _revise_open(self, draft: Draft, reply: r.Reply) -> None:
        old, prompt = draft.reply, prompt_of(draft.reply)
        if not supersedes(reply, old.usages[0].output if old.usages else 0, prompt):
            return
        if prompt_of(reply) == prompt or self._is_untouched(draft):
            draft.reply = replace(reply, model=old.model, miss_cause=reply.miss_cause or old.miss_cause)
            if prompt_of(reply) != prompt:
                self._admit_again(draft)

    def _revise_closed(self, number: int, reply: r.Reply) -> None:
        """A late row can raise the cost, though the turn's blocks stay as they were sized."""
        turn = self._turns[number - 1]
        if reply.usages and reply.usages[0].output > output_of(turn.request):
            cost = self._prices.cost(reply.usages, turn.request.timestamp)
            request = replace(turn.request, usages=reply.usages, cost_usd=cost)
            self._turns[number - 1] = replace(turn, request=request)
            self.revised.append(request)

    def _close(self) -> None:
        if draft := self._draft:
            self._learn(draft.arrival.entries)
            turn, events = self._freeze(draft)
            self._turns.append(turn)
            self.revised.append(turn.request)
            if events:
                self._events = sorted([*self._events, *events], key=lambda event: event.turn)

    def _learn(self, entries: list[Entry]) -> None:
        for entry in entries:
            if entry.basis == "measured":
                self._sizer.learn(entry)

    def _freeze(self, draft: Draft) -> tuple[Turn, list[Event]]:
        before = self._turns[-1] if self._turns else None
        self._sizer.size(draft.entries)
        turn = draft.freeze(before, self._prices)
        events = [Event("shrink", turn.turn, tokens=draft.shrunk)] if draft.shrunk else []
        change = draft.change or ("messages-changed" if draft.shrunk else None)
        if before and self._caches and (missed := cache.miss(before, turn, draft.reply.miss_cause, change)):
            events.append(missed)
        return turn, events
