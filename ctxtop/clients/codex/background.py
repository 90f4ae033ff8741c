"""Ties later records to the call that started work in the background: a command, or a subagent."""

import re
from collections import deque

from msgspec.structs import replace

from ctxtop.clients.fields import Record, text
from ctxtop.clients.records import AgentLink, Part
from ctxtop.core.model import Call

_RUNNING = re.compile(rb"running with (session|cell) ID (\w{1,20})")
_EDGE_BYTES = 300
_RECENT_RESULTS = 8

_REPORTER = re.compile(rb'"agent_(?:path|id)": ?"([^"]+)"|FINAL_ANSWER\n[^\n]*\nSender: ([^\n]+)')
_OPENING_BYTES = 600


class RunningCommands:
    """Commands that outlast their call. A later call that polls one counts as that command."""

    def __init__(self) -> None:
        self._unanswered: dict[str, Call] = {}
        self._started: dict[str, Call] = {}
        self._recent: deque[tuple[bytes, Call]] = deque(maxlen=_RECENT_RESULTS)

    def note_call(self, part: Part, process: str) -> None:
        """Note a call. `process` names the process that it polls, if any, such as `session_id 7`."""
        if (call := part.call) is None:
            return
        if process and (started := self._started.get(process) or self._printed(process)):
            self._started[process] = started
            runs = started.shell if started.action == "shell" else None
            call = replace(call, action="shell" if runs else "other", subject=started.subject, shell=runs)
            part.call, part.label = call, call.subject
        self._unanswered[call.id] = call

    def note_result(self, part: Part) -> None:
        if call := self._unanswered.pop(part.tool_use_id, None):
            data, at = part.text, part.header
            if running := _RUNNING.search(data, 0, at):
                self._started[f"{running[1].decode()}_id {running[2].decode()}"] = call
            self._recent.append((data[at : at + _EDGE_BYTES] + b" " + data[-_EDGE_BYTES:], call))

    def _printed(self, process: str) -> Call | None:
        """Return the recent call that printed the process's number. A script can print it in any form."""
        kind, _, number = process.encode().partition(b" ")
        found = (call for edges, call in self._recent if number in edges)
        return next(found, None) if kind == b"session_id" and len(number) > 2 else None


class SubagentCalls:
    """The call that started each subagent, to which the subagent's reports belong."""

    def __init__(self) -> None:
        self._calls: dict[str, str] = {}
        """The call that started each subagent, under both the subagent's id and its path."""
        self.spawns: set[str] = set()
        """The ids of the calls that asked for a subagent."""

    def note_call(self, part: Part) -> None:
        if part.call and part.call.action == "agent":
            self.spawns.add(part.call.id)

    def note_result(self, part: Part) -> None:
        """Mark a refused spawn as failed. One that worked is answered in JSON, or by a script."""
        if part.tool_use_id in self.spawns and not part.header and not part.text.startswith(b"{"):
            part.failed = True

    def link(self, event: Record) -> AgentLink | None:
        """Return the link that an event makes, or None if it starts no subagent."""
        get = event.get
        agent = text(get("agent_thread_id") if get("kind") == "started" else get("new_thread_id"))
        if not agent:
            return None
        call = text(get("call_id")) or text(get("event_id")) or text(get("id"))
        self._calls[agent] = self._calls[text(get("agent_path"))] = call
        return AgentLink(agent, call, finished=False)

    def note_report(self, part: Part) -> None:
        """Tie a subagent's report to the call that started it, whose own result is only a name."""
        if part.kind == "notification" and (sender := _REPORTER.search(part.text, 0, _OPENING_BYTES)):
            part.tool_use_id = self._calls.get((sender[1] or sender[2]).decode(errors="replace"), "")
