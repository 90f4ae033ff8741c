import json
import os
import shlex
import subprocess
import sys

import pytest

from ctxtop.changes import launcher
from ctxtop.changes.kinds.brief import CompactionBrief
from ctxtop.changes.kinds.compact_window import CompactWindow
from ctxtop.changes.kinds.drop import Drop
from ctxtop.changes.launcher import runs
from ctxtop.clients.advice import Item
from ctxtop.core.change_log import Expected, read_log
from ctxtop.core.context import Context
from ctxtop.hooks import folders
from ctxtop.planning.setup import Setup

CHANGES = [
    ("guard",),
    ("cold-warning",),
    ("statusline", "--replace"),
    ("compact-window", "150k"),
    ("cache-ttl", "1h"),
]
MORE = [
    ("brief",),
    ("cold-warning", "$0,50"),
    ("compact-on-leaving",),
    ("guard", "--set", "Bash_Cap=1k"),
    ("model", "Sonnet"),
    ("subagent-model", "haiku"),
    ("effort", "LOW"),
    ("drop", "mcp:claude_ai_Google_Drive", "Tool:Workflow", "skill:pdf"),
]
THEIRS = {
    "model": "opus",
    "hooks": {"UserPromptSubmit": [{"hooks": [{"type": "command", "command": "fmt é"}]}]},
    "statusLine": {"type": "command", "command": "~/mine.sh", "padding": 0},
    "autoCompactWindow": 500_000,
}
TEXTS = [
    None,
    "",
    "{}",
    "{\n}\n",
    '{"hooks": {}}',
    '{\n  "hooks": { },\n  "env": {\n  },\n  "permissions": {"deny": [\n  ]}\n}',
    '{\n  "hooks": {\n    "UserPromptSubmit": []\n  }\n}\n',
    '{\n   "allow": ["a", "b"],   "ratio": 1.50,\n   "name": "\\u00e9"\n}',
    json.dumps(THEIRS),
    json.dumps(THEIRS, indent=4, ensure_ascii=False),
    "\ufeff" + json.dumps(THEIRS, indent="\t").replace("\n", "\r\n"),
]
posix_only = pytest.mark.skipif(os.name != "posix", reason="links, permission bits and sh")


@pytest.fixture
def file(claude_dir):
    return claude_dir / "settings.json"


def text_of(file):
    return file.read_bytes().decode() if file.exists() else None


def values(file):
    return json.loads(file.read_bytes())


def hook_command(*options):
    return launcher.hook_entry("hook", *options)["command"]


def backups(file):
    return [text_of(path) for path in file.parent.glob("*.bak")]


@pytest.mark.parametrize("order", [1, -1])
def test_an_empty_container_that_two_changes_filled_comes_back_as_it_was(ctxtop, file, order):
    file.write_text(text := '{"hooks": { }, "model": "opus"}')
    for change in ("cold-warning", "brief"):
        ctxtop("setup", change, "--write")
    for change in ("cold-warning", "brief")[::order]:
        ctxtop("setup", change, "--remove")
    assert text_of(file) == text


def test_without_write_it_only_shows_a_diff(ctxtop, file, scratch_home):
    file.write_text('{\n  "model": "opus"\n}\n')
    status, out, err = ctxtop("setup", "cache-ttl", "1h")
    assert status == 0
    assert out.startswith(f"--- {file}\n")
    assert out.endswith(' {\n+  "promptCacheTtl": "1h"\n }\n')
    assert "--write" in err
    assert [path for path in scratch_home.rglob("*") if path.is_file()] == [file]
    assert values(file) == {"model": "opus"}


@pytest.mark.parametrize("text", TEXTS, ids=range(len(TEXTS)))
@pytest.mark.parametrize("change", [*CHANGES, *MORE[-2:]], ids=lambda change: change[0])
def test_twice_is_once_and_remove_gives_back_every_byte(ctxtop, file, change, text):
    if text is not None:
        file.write_bytes(text.encode())
    assert ctxtop("setup", *change, "--write")[0] == 0
    once = text_of(file)
    assert values(file)
    assert ctxtop("setup", *change, "--write")[:2] == (0, "")
    assert (text_of(file), backups(file)) == (once, [] if text is None else [text])
    assert once != text
    for _ in range(2):
        assert ctxtop("setup", change[0], "--remove")[0] == 0
        assert text_of(file) == text


def test_several_changes_sit_beside_the_users_own_in_their_style(ctxtop, file):
    file.write_text(json.dumps(THEIRS, indent=4))
    for change in CHANGES[1:]:
        ctxtop("setup", *change, "--write")
    now = values(file)
    theirs, ours = now["hooks"]["UserPromptSubmit"]
    assert theirs == THEIRS["hooks"]["UserPromptSubmit"][0]
    assert ours == {"hooks": [{**launcher.hook_entry("hook"), "timeout": 10}]}
    assert (now["autoCompactWindow"], now["promptCacheTtl"]) == (150_000, "1h")
    assert now["statusLine"]["refreshInterval"] == 10
    assert list(now) == [*THEIRS, "promptCacheTtl"]
    assert file.read_text() == json.dumps(now, indent=4)
    assert len(backups(file)) == 4


def test_remove_keeps_what_the_user_changed_since(ctxtop, file):
    for change in CHANGES:
        ctxtop("setup", *change, "--write")
    edited = {**values(file), "promptCacheTtl": "5m", "theme": "dark"}
    edited["hooks"]["UserPromptSubmit"][0]["hooks"].append({"command": "mine"})
    edited["statusLine"]["padding"] = 2
    file.write_text(json.dumps(edited))
    for change in CHANGES:
        ctxtop("setup", change[0], "--remove")
    assert values(file) == {
        "hooks": {"UserPromptSubmit": [{"hooks": [{"command": "mine"}]}]},
        "promptCacheTtl": "5m",
        "theme": "dark",
    }


def test_remove_goes_back_to_before_the_first_of_several_writes(ctxtop, file):
    file.write_text(json.dumps(THEIRS))
    for size in ("150k", "200k"):
        ctxtop("setup", "compact-window", size, "--write")
    ctxtop("setup", "compact-window", "--remove")
    assert values(file) == THEIRS


def test_a_value_that_the_user_set_is_not_removed(ctxtop, file):
    file.write_text(json.dumps(THEIRS))
    for name in ("compact-window", "statusline", "guard"):
        assert "nothing to do" in ctxtop("setup", name, "--remove")[2]
    assert values(file) == THEIRS


def test_a_new_option_or_a_moved_ctxtop_updates_the_one_hook(ctxtop, file):
    file.write_text('{"hooks": {"UserPromptSubmit": [{"hooks": [{"command": "/old/bin/ctxtop hook"}]}]}}')
    ctxtop("setup", "cold-warning", "2", "--write")
    assert values(file) == {
        "hooks": {"UserPromptSubmit": [{"hooks": [launcher.hook_entry("hook", "--over", "2")]}]}
    }


def test_a_new_matcher_leaves_the_users_hooks_theirs_and_a_double_goes(ctxtop, file):
    ours, theirs = {"command": "ctxtop hook", "timeout": 99}, {"command": "mine"}
    groups = [{"matcher": "resume", "hooks": [ours, theirs]}, {"hooks": [ours]}]
    file.write_text(json.dumps({"hooks": {"SessionStart": groups}}))
    ctxtop("setup", "brief", "--write")
    assert values(file)["hooks"]["SessionStart"] == [
        {"matcher": "resume", "hooks": [theirs]},
        {"matcher": "startup|clear", "hooks": [{**ours, **launcher.hook_entry("hook")}]},
    ]


def test_a_hook_that_is_alone_in_its_group_gets_the_new_matcher_there(ctxtop, file):
    file.write_text('{"hooks": {"SessionStart": [{"hooks": [{"command": "ctxtop hook"}]}, {"hooks": []}]}}')
    ctxtop("setup", "brief", "--write")
    assert [group.get("matcher") for group in values(file)["hooks"]["SessionStart"]] == [
        "startup|clear",
        None,
    ]


@pytest.mark.parametrize("order", [1, -1, "all at once"])
def test_what_each_change_writes_and_undoing_them_in_any_order(ctxtop, file, order):
    for change in MORE:
        assert ctxtop("setup", *change, "--write")[0] == 0
    now = values(file)
    hooks = {event: (g.get("matcher"), g["hooks"][0]["command"]) for event, (g,) in now.pop("hooks").items()}
    assert hooks == {
        "PreCompact": (None, hook_command()),
        "SessionStart": ("startup|clear", hook_command()),
        "UserPromptSubmit": (None, hook_command("--over", "0.5")),
    }
    assert now.pop("modelSettings")["opus"] == {"effortLevel": "low"}
    assert now.pop("extraKnownMarketplaces")["ctxtop"]["source"]["path"] == str(file.parent / "ctxtop-plugin")
    assert now == {
        "pluginConfigs": {"ctxtop-mod@ctxtop": {"options": {"compactOnLeaving": True, "guard": 1000}}},
        "enabledPlugins": {"ctxtop-mod@ctxtop": True},
        "model": "sonnet",
        "env": {"CLAUDE_CODE_SUBAGENT_MODEL": "haiku", "CLAUDE_CODE_SUBAGENT_MODEL_FORCE": "1"},
        "effortLevel": "low",
        "permissions": {"deny": ["mcp__claude_ai_Google_Drive", "Workflow"]},
        "deniedMcpServers": [{"serverName": "claude.ai Google Drive"}],
        "skillOverrides": {"pdf": "user-invocable-only"},
    }
    for name in [()] if order == "all at once" else [change[:1] for change in MORE[::order]]:
        assert ctxtop("setup", *name, "--remove")[0] == 0
    assert not file.exists() and not (file.parent / "ctxtop-plugin").exists()


def test_the_mod_stays_loaded_while_any_part_of_it_is_on(ctxtop, file):
    for command in ("guard --write", "compact-on-leaving --write", "guard --remove"):
        ctxtop("setup", *command.split())
    assert values(file)["enabledPlugins"] == {"ctxtop-mod@ctxtop": True}
    assert (file.parent / "ctxtop-plugin/ctxtop-mod/hooks/register.js").exists()


@posix_only
@pytest.mark.parametrize("program", [None, "echo unknown command >&2; exit 2"])
def test_a_hook_is_silent_when_ctxtop_is_gone_or_rolled_back(ctxtop, file, tmp_path, monkeypatch, program):
    monkeypatch.setattr(launcher, "words", lambda: [str(tmp_path / "ctxtop")])
    for change in ("brief", "cold-warning"):
        ctxtop("setup", change, "--write")
    if program:
        (tmp_path / "ctxtop").write_text(f"#!/bin/sh\n{program}\n")
        (tmp_path / "ctxtop").chmod(0o755)
    for (group,) in values(file)["hooks"].values():
        ran = subprocess.run(group["hooks"][0]["command"], shell=True, capture_output=True)
        assert (ran.returncode, ran.stdout, ran.stderr) == (0, b"", b"")


@posix_only
def test_write_into_a_closed_pipe_still_writes(file):
    read_end, write_end = os.pipe()
    os.close(read_end)
    command = [sys.executable, "-m", "ctxtop", "setup", "cache-ttl", "1h", "--write"]
    assert subprocess.run(command, stdout=write_end, stderr=write_end).returncode == 0
    assert values(file) == {"promptCacheTtl": "1h"}


def test_effort_also_sets_each_model_that_has_an_entry(ctxtop, file):
    file.write_text(
        start := '{"modelSettings": {"claude-opus-5-6": {"effortLevel": "high"}, "m": {"other": 1}}}'
    )
    ctxtop("setup", "effort", "low", "--write")
    assert {entry["effortLevel"] for entry in values(file)["modelSettings"].values()} == {"low"}
    ctxtop("setup", "effort", "--remove")
    assert file.read_text() == start


def test_a_smaller_window_stays(ctxtop, file):
    smaller = {"modelSettings": {"claude-sonnet-5": {"autoCompactWindow": 120_000}}}
    file.write_text(json.dumps(smaller))
    assert "stays at 120,000" in ctxtop("setup", "compact-window", "233k", "--write")[2]
    assert values(file) == {**smaller, "autoCompactWindow": 233_000}


def test_only_a_typed_size_raises_the_window(ctxtop, file):
    file.write_text('{"autoCompactWindow": 120000, "modelSettings": {"opus": {"autoCompactWindow": 900000}}}')
    setup = Setup(Context(), [])
    setup.add(CompactWindow.for_setting(200_000))
    setup.write()
    assert values(file) == {
        "autoCompactWindow": 120_000,
        "modelSettings": {"opus": {"autoCompactWindow": 233_000}},
    }
    for size in ("150k", "300k"):
        ctxtop("setup", "compact-window", size, "--write")
    assert values(file) == {
        "autoCompactWindow": 300_000,
        "modelSettings": {"opus": {"autoCompactWindow": 300_000}},
    }


def test_a_skill_that_is_off_is_not_turned_half_on(ctxtop, file):
    file.write_text('{"skillOverrides": {"pdf": "off"}}')
    assert "nothing to do" in ctxtop("setup", "drop", "skill:pdf", "--write")[2]


@pytest.mark.parametrize(
    ("typed", "written"),
    [
        ("guard", {"pluginConfigs": {"ctxtop-mod@ctxtop": {"options": {"guard": True}}}}),
        ("drop mcp:my_db", {"deniedMcpServers": [{"serverName": "my_db"}]}),
        ("drop mcp:é:db", {"permissions": {"deny": ["mcp____db"]}}),
        ("drop skill:/pdf", {"skillOverrides": {"pdf": "user-invocable-only"}}),
        ("drop file:notes.md", {"claudeMdExcludes": ["HERE/notes.md"]}),
        ("statusline", {"model": "opus"}),
    ],
)
def test_what_is_typed_is_written_as_claude_code_reads_it(
    ctxtop, file, tmp_path, monkeypatch, typed, written
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "notes.md").touch()
    file.write_text('{"model": "opus"}')
    assert ctxtop("setup", *typed.split(), "--write")[0] == 0
    now = json.loads(file.read_text(encoding="utf-8").replace(tmp_path.as_posix(), "HERE"))
    assert written.items() <= now.items() and now.get("statusLine", {"type": "command"})["type"] == "command"
    assert "out of date" not in ctxtop("setup")[1]


@pytest.mark.parametrize("text", ['{"env": []}', '{"env": "x"}'])
def test_a_parent_of_another_type_is_left_alone(ctxtop, file, text):
    file.write_text(text)
    status, _, err = ctxtop("setup", "subagent-model", "haiku", "--write")
    assert (status, "env in Claude Code's settings is not an object" in err, file.read_text()) == (
        2,
        True,
        text,
    )


def test_the_limits_of_a_window_are_claude_codes():
    sizes = [CompactWindow.for_setting(at) for at in (66_999, 67_000, 967_000, 967_001)]
    assert sizes == [None, CompactWindow(100_000), CompactWindow(1_000_000), None]
    smallest = {"modelSettings": {"opus": {"autoCompactWindow": 100_000}}}
    assert list(CompactWindow(200_000).edit(smallest).values) == [("autoCompactWindow",)]


def test_a_files_path_is_no_pattern(ctxtop, file, tmp_path):
    (instructions := tmp_path / "[id].md").touch()
    assert "check its name" in ctxtop("setup", "drop", f"file:{instructions}", "--write")[2]
    assert values(file) == {"claudeMdExcludes": [rf"{tmp_path.as_posix()}/\[id\].md"]}


def test_one_dropped_item_comes_back_and_the_users_own_rules_stay(ctxtop, file):
    start = {"permissions": {"deny": ["Workflow"]}, "enabledPlugins": {"docs@market": True}}
    file.write_text(json.dumps(start))
    ctxtop("setup", "drop", "tool:Workflow", "tool:ListAgents", "plugin:docs", "--write")
    ctxtop("setup", "drop", "tool:ListAgents", "tool:Workflow", "--remove")
    assert values(file) == {**start, "enabledPlugins": {"docs@market": False}}
    ctxtop("setup", "drop", "--remove")
    assert values(file) == start


@pytest.mark.parametrize(
    ("change", "key", "own", "wanted"),
    [
        ("compact-window 150k", "autoCompactWindow", 250_000, 150_000),
        ("compact-window 150k", "autoCompactWindow", "auto", 150_000),
    ],
)
def test_a_models_own_entry_changes_too(ctxtop, file, change, key, own, wanted):
    start = json.dumps({"modelSettings": {"claude-opus-5": {key: own}, "claude-sonnet-5": {"other": 1}}})
    file.write_text(start)
    ctxtop("setup", *change.split(), "--write")
    assert values(file) == {**json.loads(start.replace(json.dumps(own), json.dumps(wanted))), key: wanted}
    ctxtop("setup", change.split()[0], "--remove")
    assert file.read_text() == start


def test_a_status_line_is_not_replaced_unasked(ctxtop, file):
    file.write_text(json.dumps(THEIRS))
    status, _, err = ctxtop("setup", "statusline", "--write")
    assert (status, values(file)) == (2, THEIRS)
    assert "mine.sh" not in err, "a command line can hold a token"
    assert "--replace" in err


@pytest.mark.parametrize(
    "data",
    [b'{"a": 1,}', b"// note\n{}", b"[]", b"\xff\xfe{", b'{"hooks": []}', b'{"hooks": {"PreCompact": 1}}'],
)
@pytest.mark.parametrize("action", ["--write", "--remove"])
def test_settings_that_do_not_parse_are_left_alone(ctxtop, file, data, action):
    file.write_bytes(data)
    status, out, err = ctxtop("setup", "brief", action)
    assert (status, out, file.read_bytes(), backups(file)) == (2, "", data, [])
    assert "nothing was changed" in err


@pytest.mark.parametrize(
    "args",
    [
        "compact-window",
        "compact-window 5k",
        "cache-ttl 2h",
        "guard 512",
        "guard --set bash-cap=9",
        "statusline --set bash-cap=512",
        "guard --replace",
        "guard --remove",
        "guard --set result-cap=1000",
        "model --mod",
        "",
        "cache-ttl 1h 5m",
        "cold-warning -1",
        "cold-warning nan",
        "model sonet",
        "effort max",
        "drop github",
        "drop server:github",
        "drop mcp:",
        "drop plugin:absent",
        "drop mcp:a,mcp:b",
        "drop file:absent.md",
        "drop skill:docs:pdf",
    ],
)
def test_a_bad_call_gets_one_line(ctxtop, file, args):
    status, out, err = ctxtop("setup", *args.split(), "--write")
    assert (status, out, err.count("\n"), file.exists()) == (2, "", 1, False)


@pytest.mark.parametrize("change", ["guard --set bash-cap=900", "plugin --mod", "statusline --replace"])
def test_remove_refuses_an_option_and_names_the_command_that_works(ctxtop, file, change):
    ctxtop("setup", *change.split(), "--write")
    written = text_of(file)
    status, _, err = ctxtop("setup", *change.split(), "--remove")
    assert (status, text_of(file)) == (2, written)
    assert (ctxtop(*err.split("`")[1].split()[1:])[0], text_of(file)) == (0, None)


def test_remove_takes_the_value_with_which_the_list_shows_a_change(ctxtop, file):
    ctxtop("setup", "compact-window", "200k", "--write")
    assert (ctxtop("setup", "compact-window", "200k", "--remove")[0], text_of(file)) == (0, None)


def test_a_plans_changes_share_one_diff_and_one_backup(file):
    file.write_text("{}")
    setup = Setup(Context(), [])
    for change in (CompactionBrief(), Drop(Item("skill", "pdf")), CompactWindow(233_000)):
        setup.add(change, Expected(4, 100))
    assert sum(line.startswith("+++") for line in setup.diff()) == 1
    assert "should save" not in " ".join(setup.write()), "the plan has given its own figure"
    assert backups(file) == ["{}"]
    assert [(change.change, change.expected.usd) for change in read_log(folders.state_dir())] == [
        ("brief", 4),
        ("drop skill:pdf", 4),
        ("compact-window", 4),
    ]


def test_alone_it_lists_what_is_set_up_and_what_else_there_is(ctxtop, file):
    assert "Nothing is set up" in ctxtop("setup")[1]
    for change in (
        "compact-window 150k",
        "drop skill:pdf",
        "brief",
        "guard --set bash-cap=900",
        "effort low",
    ):
        ctxtop("setup", *change.split(), "--write")
    file.write_text(json.dumps({**values(file), "modelSettings": {}}))
    held, others = ctxtop("setup")[1].split("\n\n")[:2]
    assert held.splitlines()[1:] == [
        "  compact-window 150000",
        "  drop skill:pdf",
        "  brief",
        "  guard bash-cap=900",
        "  effort low  (out of date: set it up again)",
    ]
    assert ("  cold-warning" in others, "  brief" in others, "  drop" in others) == (True, False, True)
    assert max(map(len, others.splitlines())) <= 80


def test_it_says_what_would_overrule_the_change(ctxtop, file):
    file.write_text('{"env": {"FORCE_PROMPT_CACHING_5M": "1"}}')
    assert "FORCE_PROMPT_CACHING_5M" in ctxtop("setup", "cache-ttl", "1h")[2]


@pytest.mark.parametrize(
    ("name", "held", "said"),
    [
        ("src/.claude/settings.json", {"autoCompactWindow": 300_000}, "autoCompactWindow is set in"),
        (".claude/settings.local.json", {"modelSettings": {"m": {"autoCompactWindow": "auto"}}}, "m.autoC"),
        (".claude/settings.local.json", {"autoCompactEnabled": False}, "autoCompactEnabled is false"),
        ("src/.claude/settings.json", {"env": {"CLAUDE_AUTOCOMPACT_PCT_OVERRIDE": 50}}, "PCT_OVERRIDE"),
        ("src/.claude/settings.json", {"env": {"DISABLE_COMPACT": "0"}, "autoCompactWindow": 150_000}, None),
    ],
)
def test_it_names_a_projects_file_that_overrules_it(ctxtop, file, tmp_path, monkeypatch, name, held, said):
    for folder in (".git", ".claude", "src/.claude"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / name).write_text(json.dumps(held))
    monkeypatch.chdir(tmp_path / "src")
    err = ctxtop("setup", "compact-window", "150k")[2]
    assert said in err and str(tmp_path / name) in err if said else str(tmp_path) not in err


@pytest.mark.parametrize("named", ["a,b", "a, b", "a,", f"a{os.pathsep}b", "c,d"])
def test_a_list_of_folders_is_refused(ctxtop, tmp_path, monkeypatch, named):
    for folder in "ab":
        (tmp_path / folder).mkdir()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", named)
    status, _, err = ctxtop("setup", "guard", "--write")
    assert (status, "CLAUDE_CONFIG_DIR is a list" in err, len(list(tmp_path.rglob("*")))) == (2, True, 2)
    (tmp_path / named).mkdir()
    assert ctxtop("setup", "guard", "--write")[0] == 0


def test_a_second_name_stays_the_same_file(ctxtop, file, tmp_path):
    file.write_text("{}")
    os.link(file, twin := tmp_path / "dotfiles.json")
    ctxtop("setup", "cache-ttl", "1h", "--write")
    assert (twin.samefile(file), values(twin)) == (True, {"promptCacheTtl": "1h"})


@pytest.mark.skipif(os.name != "posix" or os.geteuid() != 0, reason="only root can write another's file")
@pytest.mark.parametrize("exists", [True, False])
def test_root_leaves_a_users_files_the_users(ctxtop, file, scratch_home, exists):
    if exists:
        file.write_text("{}")
    for path in (scratch_home, *scratch_home.rglob("*")):
        os.chown(path, 1234, 99)
    ctxtop("setup", "guard", "--write")
    assert {(path.stat().st_uid, path.stat().st_gid) for path in scratch_home.rglob("*")} == {(1234, 99)}


@posix_only
def test_a_link_stays_a_link_and_permissions_stay(ctxtop, file, tmp_path):
    target = tmp_path / "dotfiles.json"
    target.write_text("{}")
    target.chmod(0o640)
    file.symlink_to(target)
    ctxtop("setup", "cache-ttl", "1h", "--write")
    assert (file.is_symlink(), values(target)) == (True, {"promptCacheTtl": "1h"})
    assert target.stat().st_mode & 0o777 == 0o640
    assert [path.stat().st_mode & 0o777 for path in file.parent.glob("*.bak")] == [0o600]


@posix_only
@pytest.mark.parametrize("has_script", [True, False])
def test_the_command_needs_no_path_and_no_friendly_folder(monkeypatch, tmp_path, has_script):
    odd = tmp_path / "it's my $folder"
    odd.mkdir()
    program = odd / ("ctxtop" if has_script else "python")
    program.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} {"-Pm ctxtop" * has_script} "$@"\n')
    program.chmod(0o755)
    (tmp_path / "json.py").write_text("raise SystemExit(9)")
    monkeypatch.setattr("sysconfig.get_path", lambda name: str(odd))
    monkeypatch.setattr("sys.executable", str(program))
    command = launcher.command("statusline")
    environ = {"PATH": "", "HOME": str(tmp_path), "NO_COLOR": "1"}
    assert subprocess.check_output(command, shell=True, input=b"", cwd=tmp_path, env=environ).startswith(
        b"ctx no"
    )
    assert runs(command, "statusline")


@pytest.mark.parametrize(
    "line", ["my-ctxtop guard", "ctxtop guard | tee log", "log; ctxtop guard", "echo ctxtop guard", "'", None]
)
def test_the_users_own_commands_are_not_taken_for_ours(line):
    assert not runs(line, "guard")


def test_a_tool_that_the_client_needs_is_not_dropped(ctxtop, file):
    status, _, err = ctxtop("setup", "drop", "tool:Bash", "--write")
    assert status == 2 and "cannot work without Bash" in err
