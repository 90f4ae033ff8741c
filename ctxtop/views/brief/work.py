"""Where a thread's work stands. No tool's output is taken into it, so none can become an instruction."""

import re
import shlex
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import Annotated

from msgspec import Struct

from ctxtop.clients.body import read_body
from ctxtop.clients.registry import CLIENTS
from ctxtop.clients.todos import open_todos
from ctxtop.core.model import Block, Call, Session, Thread
from ctxtop.core.paths import within
from ctxtop.views.brief.prompts import carried_prompts, typed_prompts

_SHORT_LINE_CHARS = 120
_was_refused = re.compile(r"want to proceed|was rejected|interrupted by user|Permission to use").search

_UNUSED_TURNS = 50
_HALF_LIFE_TURNS = 20
"""After this many turns, a use of a file counts half."""

_is_plan = re.compile(
    r"(?:/plans?/[^/]+|(?<![a-z])(?:plan|todo)s?(?![a-z])[^/]{0,80})\.md$", re.IGNORECASE
).search
_moves_files = re.compile(r"\b(?:rm|mv|cp) ").search
_is_document = re.compile(r"\.(?:md|mdx|rst|txt)$", re.IGNORECASE).search


class WorkState(Struct, frozen=True):
    """The facts that the brief and the hand-off state."""

    prompts: Annotated[Sequence[str], "prompt"]
    carried_prompts: Annotated[Sequence[str], "prompt"]
    """The prompts of earlier sessions, from the hand-off with which this one began."""
    is_subagent: bool
    """A subagent's prompts were written by another agent, and not by the user."""
    todos: Annotated[Sequence[str], "to-do"]
    plan: Annotated[str, "file"]
    failing: Annotated[str, "command"]
    failed_turns_ago: int
    edited: Annotated[Sequence[str], "file"]
    by_use: Annotated[Sequence[str], "file"]
    """The files that were read or edited, the likeliest to be needed again first."""
    last_reply: Annotated[str, "reply"]
    project: Annotated[str, "project"]
    branch: Annotated[str, "branch"]
    transcript: Annotated[str, "transcript"]


def work_at(session: Session, thread: Thread | None = None, turn: int | None = None) -> WorkState:
    """Return the facts as they were known at a turn. The default is the end of the main thread."""
    thread = thread or session.main
    turn = len(thread.turns) if turn is None else min(turn, len(thread.turns))
    sent = thread.turns[turn - 1].entered.stop if turn > 0 else 0
    blocks = [block for block in thread.blocks[:sent] if not _was_rewound(block, turn)]
    blocks += thread.pending if turn == len(thread.turns) else ()

    def short(paths: Sequence[str]) -> list[str]:
        return [within(path, session.project) for path in paths]

    files = _files_at(thread, blocks, turn)
    replies = (read_body(thread, block) or block.label for block in reversed(blocks) if block.kind == "reply")
    failure = _last_failure(thread, blocks)
    return WorkState(
        prompts=typed_prompts(thread, blocks),
        carried_prompts=carried_prompts(thread, blocks),
        is_subagent=thread.kind == "subagent",
        todos=open_todos(_todo_calls(thread, blocks)),
        plan=within(files.plan, session.project),
        failing=_command(failure.call) if failure and failure.call else "",
        failed_turns_ago=turn + 1 - failure.first_turn if failure and failure.spans else 0,
        edited=short([path for path in files.by_use if path in files.edited]),
        by_use=short(files.by_use),
        last_reply=next(replies, ""),
        project=session.project,
        branch=session.branch,
        transcript=str(thread.path.absolute()),
    )


def _was_rewound(block: Block, turn: int) -> bool:
    last = block.spans[-1]
    return last.ended_by == "rewind" and (last.last_turn or turn) < turn


def _todo_calls(thread: Thread, blocks: list[Block]) -> Iterator[tuple[str, str]]:
    tools = CLIENTS[thread.client].advice.todo_tools
    own = [(block.call.id, block) for block in blocks if block.call and block.call.tool in tools]
    results = {call_id: block for call_id, block in own if block.kind == "result"}
    for call_id, block in own:
        result = results.get(call_id)
        if block.kind == "call" and not (result and result.content and result.content.failed):
            yield read_body(thread, block) or "", (result and read_body(thread, result)) or ""


def _last_failure(thread: Thread, blocks: list[Block]) -> Block | None:
    """Return the last failed command's result, or None if it has passed since, alone or in a wider run."""
    passed: list[tuple[str, set[str]]] = []
    for block in reversed(blocks):
        shell = block.call.shell if block.call and block.kind == "result" else None
        if shell is None or shell.action != "shell" or block.content is None:
            continue
        operands = {word for word in shell.words if not word.startswith("-")}
        # A pipe hides the exit status, but a diff or a log only quotes errors.
        printed_errors = block.content.diagnostic and shell.program.partition(" ")[0] not in ("git", "gh")
        if not (block.content.failed or printed_errors):
            passed.append((shell.program, operands))
        elif not _was_refused((read_body(thread, block) or "")[:300]):
            has_passed = any(program == shell.program and later <= operands for program, later in passed)
            return None if has_passed else block
    return None


def _command(call: Call) -> str:
    """Return the whole line if it is short, or else only the command that made the output."""
    words = call.shell.words if call.shell else ()
    return shlex.join(words) if words and len(call.subject) > _SHORT_LINE_CHARS else call.subject


class _FilesInPlay(Struct, frozen=True):
    by_use: list[str]
    edited: set[str]
    plan: str


def _files_at(thread: Thread, blocks: list[Block], turn: int) -> _FilesInPlay:
    """Return the files that the thread is working with. A recent use or mention counts most."""
    use: dict[str, float] = {}
    last_used: dict[str, int] = {}
    edited: dict[str, None] = {}
    for block in blocks:
        if block.kind != "result" or not (call := block.call) or (block.content and block.content.failed):
            continue
        entered = block.first_turn if block.spans else turn
        changed = () if call.shell and _moves_files(call.subject) else call.written
        for path in changed:
            edited.pop(path, None)  # so that the latest edit comes last
            edited[path] = None
        for path in dict.fromkeys((*call.paths, *changed)):
            use[path] = use.get(path, 0) + _weight(turn - entered)
            last_used[path] = entered
    for path in use:
        mentions = thread.mentions.get(path, ())
        so_far = mentions[: bisect_right(mentions, turn)]
        use[path] += sum(_weight(turn - mention) for mention in so_far) / 2
        last_used[path] = max([last_used[path], *so_far[-1:]])

    plans = [path for path in (*sorted(use, key=last_used.__getitem__), *edited) if _is_plan(path)]
    plan = plans[-1] if plans else ""
    old = (path for path in use if turn - last_used[path] >= _UNUSED_TURNS)
    # A document may be the plan or the specification under another name, so it always stays in play.
    unused = [path for path in old if path not in edited and not _is_document(path)]
    by_use = sorted(use.keys() - {*unused, plan}, key=lambda path: (-use[path], path))
    return _FilesInPlay(by_use, set(edited), plan)


def _weight(age: int) -> float:
    return float(0.5 ** (age / _HALF_LIFE_TURNS))
