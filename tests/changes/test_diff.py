import json

import pytest

from ctxtop.changes.diff import settings_diff

SECRET = "s3cr3t"
THEIR_HOOK = {"type": "command", "command": f"curl -H 'Key: {SECRET}' localhost"}
SETTINGS = {
    "apiKeyHelper": f"echo {SECRET}",
    "permissions": {"deny": [f"Bash(echo {SECRET})"]},
    "hooks": {
        "SessionStart": [{"matcher": "resume", "hooks": [{"command": "ctxtop hook"}, THEIR_HOOK]}],
        "PostToolUse": [{"hooks": [THEIR_HOOK, {"command": "ctxtop guard"}]}],
        "UserPromptSubmit": [{"hooks": [THEIR_HOOK]}],
    },
    "env": {"ANTHROPIC_AUTH_TOKEN": SECRET},
}


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize(
    "change",
    ["compact-window 200k", "subagent-model haiku", "brief", "guard", "cold-warning", "drop tool:Workflow"],
)
def test_no_value_that_stays_is_shown(ctxtop, claude_dir, change, indent):
    (claude_dir / "settings.json").write_text(json.dumps(SETTINGS, indent=indent))
    for action in ("--write", "--remove"):
        status, out, err = ctxtop("setup", *change.split(), action)
        assert (status, "+++" in out, SECRET in out + err) == (0, True, False)


def test_it_shows_each_change_under_its_keys():
    before = {"a": {"kept": 1, "old": 2}, "list": ["x", "y", "y"], "n": None}
    after = {"a": {"kept": 1, "old": 3, "new": [4]}, "list": ["y", "z"]}
    assert settings_diff("f", before, after)[3:] == [
        " {",
        '   "a": {',
        '-    "old": 2',
        '+    "old": 3',
        '+    "new": [',
        "+      4",
        "+    ]",
        "   }",
        '   "list": [',
        '-    "x"',
        '-    "y"',
        '+    "z"',
        "   ]",
        '-  "n": null',
        " }",
    ]
    assert settings_diff("f", before, before) == []


def test_a_null_is_shown_when_it_comes_and_a_name_is_not_escaped():
    assert settings_diff("f", {}, {"é": None}) == [
        *("--- f", "+++ f", "@@ only what changes @@"),
        *(" {", '+  "é": null', " }"),
    ]


def test_control_characters_in_a_value_do_not_reach_the_terminal(ctxtop, claude_dir):
    (claude_dir / "settings.json").write_text(json.dumps({"model": "a\x1b[2J\x9b2J"}))
    out = ctxtop("setup", "model", "opus")[1]
    assert '-  "model"' in out and not {"\x1b", "\x9b"} & {*out}
