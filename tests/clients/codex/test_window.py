"""What is in a Codex window, what its calls mean, and what is made of bad records."""

import json
import re
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ctxtop.clients.body import read_body, read_diff, search_bodies
from ctxtop.clients.codex.items import item_parts
from ctxtop.clients.codex.script import calls_in
from ctxtop.clients.registry import CLIENTS
from ctxtop.core.context import Context
from ctxtop.core.messages import UserError
from ctxtop.ledger.session import read_session
from ctxtop.ledger.totals import requests_of
from tests.builder import filler
from tests.rollout import Rollout, message, output_of

PATCH = "*** Begin Patch\n*** Update File: a.py\n@@\n-x\n+y\n*** End Patch"
SKILLS = "<skills_instructions>\n### Available skills\n- pdf: Reads\n- github:yeet: Pushes\n### How\n- a: b\n"


@pytest.fixture
def rollout():
    rollout = Rollout()
    rollout.user("Fix the retry test")
    return rollout


def blocks(rollout, home, *kinds):
    return [block for block in rollout.session(home).main.blocks if block.kind in kinds]


def script(source):
    return {"type": "custom_tool_call", "name": "exec", "input": source}


def function(name, **arguments):
    return {"type": "function_call", "name": name, "arguments": json.dumps(arguments)}


@pytest.mark.parametrize(
    ("item", "tool", "action", "paths"),
    [
        (
            function("exec_command", cmd="sed -n 1,80p a.py", workdir="src"),
            "exec_command",
            "read",
            ["/app/src/a.py"],
        ),
        (function("shell", command=["bash", "-lc", "rg -n retry"]), "shell", "search", []),
        (function("shell", command=["apply_patch", PATCH]), "shell", "edit", ["/app/a.py"]),
        (
            function("shell_command", command="Get-Content a.py", workdir="C:\\w"),
            "shell_command",
            "read",
            ["C:/w/a.py"],
        ),
        (
            {"type": "local_shell_call", "action": {"command": ["cat", "a b"]}},
            "local_shell",
            "read",
            ["/app/a b"],
        ),
        (
            {"type": "custom_tool_call", "name": "apply_patch", "input": PATCH},
            "apply_patch",
            "edit",
            ["/app/a.py"],
        ),
        (
            function("apply_patch", input=PATCH.replace("Update", "Add")),
            "apply_patch",
            "write",
            ["/app/a.py"],
        ),
        ({**function("find"), "namespace": "mcp__depot__"}, "mcp__depot__find", "mcp", []),
        (
            script('tools.exec_command({cmd: "cat \\"a b\\"", workdir: "/w"})'),
            "exec_command",
            "read",
            ["/w/a b"],
        ),
        (
            script("const cmd = `cat a`; // tools.wait(\ntools.exec_command({cmd})"),
            "exec_command",
            "read",
            ["/app/a"],
        ),
        (
            script("tools.exec_command({cmd:'cat a'}); tools.exec_command({'cmd':'cat b',workdir:'/w'})"),
            "exec_command",
            "read",
            ["/app/a", "/w/b"],
        ),
        (
            script('for (const c of ["rg -n x", "rg -n y"]) await tools.exec_command({cmd: c})'),
            "exec_command",
            "search",
            [],
        ),
        (
            script(f"const p = {json.dumps(PATCH)};\ntext(await tools.apply_patch(p))"),
            "apply_patch",
            "edit",
            ["/app/a.py"],
        ),
        (
            script(f'tools.apply_patch({json.dumps(PATCH)}); tools.exec_command({{cmd: "make"}})'),
            "exec",
            "shell",
            [],
        ),
        (script('tools.mcp__depot__find({query: "x"})'), "mcp__depot__find", "mcp", []),
        (script('text("tools.exec_command({cmd: 1})")'), "exec", "other", []),
        (
            {"type": "function_call", "name": "exec_command", "arguments": '{"cmd": "cut'},
            "exec_command",
            "other",
            [],
        ),
    ],
)
def test_a_call_counts_as_what_it_does(item, tool, action, paths):
    call = item_parts(item, {}, "/app")[0].call
    assert (call.tool, call.action, list(call.paths)) == (tool, action, paths)


@pytest.mark.parametrize("opening", ['"', "'\\", "`", "/*", "tools.a", "tools.a(", "[", "\\"])
def test_a_script_that_never_closes_what_it_opens_is_scanned_once(opening):
    assert all(not given for _, given in calls_in(opening * 20_000))


def test_a_wait_brings_the_output_of_the_command_that_it_waits_for(rollout, tmp_path):
    rollout.call(
        "exec_command",
        {"cmd": "cargo test"},
        "Chunk ID: a\nWall time: 1 seconds\nProcess running with session ID 7\nOutput:\n",
    )
    rollout.call("exec", 'text((await tools.exec_command({cmd: "npm ci"})).session_id)', "40071")
    rollout.call("write_stdin", {"session_id": 7, "chars": ""}, output_of("1 failed", exit_code=101))
    rollout.call(
        "exec",
        "tools.write_stdin({session_id: 40071})",
        "Script running with cell ID 3\nWall time 9 seconds\nOutput:\n",
    )
    rollout.call("wait", {"cell_id": "3"})
    rollout.say()
    waits = blocks(rollout, tmp_path, "result")[2:]
    assert [(b.call.tool, b.call.shell.program, b.content.failed) for b in waits] == [
        ("write_stdin", "cargo test", True),
        ("write_stdin", "npm ci", False),
        ("wait", "npm ci", False),
    ]


def test_results_are_compared_without_the_clients_heading(rollout, tmp_path):
    rollout.shell("cat a.py", "one\ntwo\n")
    rollout.shell("cat a.py", "one\ntwo\n")
    rollout.say()
    first, second = (block.content for block in blocks(rollout, tmp_path, "result"))
    assert (first.digest, first.line_count) == (second.digest, 2)


def test_an_output_that_was_logged_whole_is_sized_and_shown_as_it_was_cut(rollout, tmp_path):
    whole = filler(60_000)
    rollout.call("exec", "text(all)", [{"text": whole}, {"text": "left out"}], tokens=17_000)
    rollout.say()
    main = rollout.session(tmp_path).main
    (result,) = (block for block in main.blocks if block.kind == "result")
    head, _, tail = read_body(main, result).split("…")
    assert (head, tail, result.tokens) == (whole[:24_000], whole[-24_000:], 17_000)
    assert not main.events


def test_what_the_client_adds_is_told_from_what_was_typed(tmp_path):
    rollout = Rollout()
    rollout.context("<permissions instructions>\nAsk first", SKILLS)
    rollout.context(
        "# AGENTS.md instructions for /home/dev\n\n# Tests\nRun them", "<environment_context>", role="user"
    )
    rollout.context("<skill>\n<name>pdf</name>", "<subagent_notification>\ndone", role="user")
    rollout.user("<div> is not centred")
    rollout.say()
    session = rollout.session(tmp_path)
    assert [(block.category, block.kind, block.name) for block in session.main.blocks] == [
        ("startup", "startup", ""),
        ("system", "system", ""),
        ("injected", "reminder", "permissions"),
        ("injected", "reminder", "skills_instructions"),
        ("injected", "skill_listing", "pdf"),
        ("injected", "skill_listing", "github:yeet"),
        ("memory", "instructions", "/home/dev/AGENTS.md"),
        ("injected", "reminder", "environment_context"),
        ("memory", "skill", "pdf"),
        ("injected", "notification", "subagent_notification"),
        ("user", "prompt", ""),
    ]
    assert session.main.blocks[0].tokens == pytest.approx(6_000, abs=20)
    assert session.title == "<div> is not centred"


@pytest.mark.parametrize(("model", "kept"), [("gpt-5.5", 0), ("gpt-5.6-sol", 900), ("gpt-5.0-unknown", 0)])
def test_thinking_leaves_at_a_prompt_only_where_usage_shows_it(model, kept, tmp_path):
    rollout = Rollout(model=model)
    rollout.user()
    rollout.shell("ls", thinking=700)
    rollout.say(thinking=200)
    rollout.user()
    rollout.say()
    main = rollout.session(tmp_path).main
    assert [turn.parts.get("thinking", 0) for turn in main.turns] == [0, 700, kept] and not main.events


def test_what_the_server_finds_is_in_that_same_request_and_leaves_first(rollout, tmp_path):
    rollout.shell("cat a.py", tokens=2_000)
    rollout.shell("ls")
    rollout.size += 9_000
    rollout.reply([{"type": "web_search_call", "action": {"query": "retry"}}, message("assistant", "Found")])
    rollout.size -= 6_000
    rollout.say()
    main = rollout.session(tmp_path).main
    (found,) = (block for block in main.blocks if block.kind == "web_result")
    assert not any(block.call for block in main.blocks if block.kind in ("reply", "web_result"))
    assert [found.tokens_at(turn) for turn in (2, 3, 4)] == pytest.approx([0, 9_000, 3_000], abs=20)
    assert not main.events


def test_a_compaction_leaves_the_fixed_prompt_its_own_history_and_a_summary(rollout, tmp_path):
    rollout.shell("cat a.py", tokens=9_000)
    rollout.shell("ls")
    rollout.compact(summary=3_100)
    rollout.say()
    main = rollout.session(tmp_path).main
    assert set(main.turns[-1].parts) == {"startup", "system", "user", "summary"}
    assert main.turns[-1].parts["summary"] == pytest.approx(3_100, abs=3)
    (prompt,) = (block for block in main.blocks if block.kind == "prompt")
    assert (read_body(main, prompt), prompt.first_turn, prompt.last_turn(3)) == ("Fix the retry test", 1, 3)


@pytest.mark.parametrize(
    ("config", "compact_at", "source"),
    [
        ("", 334_800, "transcript"),
        ("model_auto_compact_token_limit = 150_000", 150_000, "Codex settings"),
        ("model_auto_compact_token_limit = 2000", 334_800, "transcript"),  # the session ran past it
        ("model = [", 334_800, "transcript"),
    ],
)
def test_the_window_is_the_logs_and_the_users_limit_lowers_the_compaction_point(
    config, compact_at, source, tmp_path
):
    rollout = Rollout()
    rollout.window = 353_400
    rollout.user()
    rollout.say()
    (tmp_path / "config.toml").write_text(config)
    session = rollout.session(tmp_path)
    window = session.main.window
    assert (window.tokens, window.compact_at, window.source) == (353_400, compact_at, source)
    assert any("not TOML" in notice for notice in session.diagnostics.notices) == config.endswith("[")


def test_damage_and_unknown_records_are_counted_and_cost_nothing_else(rollout, tmp_path):
    rollout.record("hologram", {})
    rollout.event("applause")
    rollout.item({"type": "dream"})
    rollout.shell("ls")
    rollout.say()
    path = rollout.write(tmp_path)
    lines = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(b"".join([*lines[:-3], b"\xff{oops\n", lines[-1][:30], *lines[-3:]]))
    session = read_session(path, Context())
    assert session.diagnostics.unknown_records == {
        "event_msg/applause": 1,
        "hologram": 1,
        "response_item/dream": 1,
    }
    assert (session.diagnostics.skipped_lines, session.totals.requests) == (2, 2)


def test_the_earliest_format_opens_and_says_that_it_has_no_usage(tmp_path):
    records = [
        {"id": "early", "timestamp": "2025-08-01T10:00:00Z", "instructions": None},
        {"record_type": "state"},
        message("user", "<environment_context>\n<cwd>/app</cwd>"),
        message("user", "Fix it"),
        function("shell", command=["ls"]),
        message("user", "Again"),
        message("assistant", "Done"),
    ]
    (path := tmp_path / "saved.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    session = read_session(path, Context())
    assert (session.client, session.id, session.project, session.title) == (
        "codex",
        "early",
        "/app",
        "Fix it",
    )
    assert (session.totals.requests, session.totals.cost_usd) == (0, None)
    assert CLIENTS["codex"].usage(path, Context().prices).project == "/app"
    assert [block.kind for block in session.main.pending] == ["reminder", "prompt", "call", "prompt", "reply"]
    assert "records no usage" in session.diagnostics.notices[0] and not session.diagnostics.unknown_records


def busy():
    rollout = Rollout()
    rollout.limits = {"primary": {"used_percent": 3, "window_minutes": 300, "resets_at": 4e9}}
    rollout.context(SKILLS)
    rollout.user()
    rollout.call(
        "exec",
        "tools.write_stdin({session_id: 1})",
        [{"type": "input_image", "image_url": "data:,"}],
        thinking=9,
    )
    rollout.item(
        {"type": "additional_tools", "tools": [{"type": "namespace", "name": "n", "tools": [{"name": "t"}]}]}
    )
    rollout.spawn()
    rollout.compact()
    rollout.event("thread_rolled_back", num_turns=1)
    rollout.event("task_complete", error={"codex_error_info": "other"})
    rollout.say()
    return rollout


def places(value):
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(inner, dict | list):
            yield from places(inner)


@settings(max_examples=60)
@given(
    st.lists(
        st.tuples(
            st.integers(0, 10**6),
            st.sampled_from([None, "", "x", -1, 1e99, True, [], [[]], {}, {"type": {}}]),
        ),
        min_size=4,
        max_size=12,
    )
)
def test_a_field_of_any_type_never_crashes_and_both_passes_agree(tmp_path_factory, changes):
    rollout = busy()
    spots = list(places(rollout.records))
    for at, value in changes:
        holder, key = spots[at * 7_919 % len(spots)]
        holder[key] = value
    try:
        session = rollout.session(tmp_path_factory.mktemp("codex"))
    except UserError:
        return
    assert all(turn.size == turn.prompt_tokens for turn in session.main.turns)
    charges = CLIENTS["codex"].usage(session.path, Context().prices).charges
    assert Counter(charge.request.usages for charge in charges) == Counter(
        r.usages for r in requests_of(session)
    )


def test_a_patch_has_its_size_and_diff_and_a_command_its_exit_code(tmp_path):
    rollout = Rollout()
    rollout.user()
    changes = "*** Update File: a.py\n@@\n keep\n-old\n+new\n+more\n*** Add File: b.py\n+pass"
    rollout.call("apply_patch", f"*** Begin Patch\n{changes}\n*** End Patch")
    rollout.shell("pytest", "1 failed: Retry", exit_code=3)
    rollout.say()
    main = rollout.session(tmp_path).main
    patch = next(block for block in main.blocks if block.kind == "call")
    assert (patch.call.lines_added, patch.call.lines_removed) == (3, 1)
    assert (
        read_diff(main, patch)
        == "--- a.py\n+++ a.py\n@@\n keep\n-old\n+new\n+more\n--- b.py\n+++ b.py\n+pass"
    )
    ((result, body),) = (one for one in search_bodies(main, every_line) if "Retry" in one[1])
    assert (result.content.exit_code, result.content.failed, body) == (3, True, read_body(main, result))


def every_line(chunk):
    return (line.span() for line in re.finditer(rb".+", chunk))
