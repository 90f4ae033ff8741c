"""A command poured long output into the window.

What it spots: Shell output of {tokens}+ tokens that is neither a read nor a search: builds, tests, logs,
diffs, JSON.

Why it costs: The few lines that matter are used once. The rest is sent with every later request.

What to do: Use the program's quiet flag or a filter, and name that command in CLAUDE.md.
`ctxtop setup guard` caps all shell output and keeps the whole of it in a file.

When it is fine: When all of it is the subject of the work, as a diff under review is.
"""

from collections.abc import Iterator

from ctxtop.model import Block, Call, Shell
from ctxtop.rules._scan import Hit, Limits, Scan
from ctxtop.rules._words import code, plural, size

THRESHOLDS = {"tokens": 2_000}

_SUMMARY_FIRST = "See `--stat` first, then the diff of one file at a time."
# By program, with or without its subcommand: the options that show it is quiet already, and the fix.
_QUIETER = {
    "pytest": ("--tb=short --tb=line", "Run `pytest -q --tb=short`, with `-x` to stop at the first failure."),
    "go test": ("", "Drop `-v`, pick tests with `-run`, or keep the failures: `| grep -A8 -e '--- FAIL'`."),
    "cargo": ("-q --quiet", "Add `-q --message-format=short`."),
    "jest, vitest": ("", "Use `--silent` and a short reporter, and run only the test files that matter."),
    "mix test": ("--max-failures", "Add `--max-failures 3`, and then run `mix test --failed`."),
    "npm, pnpm, yarn, bun": ("--silent -s", "Add `--silent`, or keep the end: `2>&1 | tail -30`."),
    "npm install, npm ci, npm publish, npm pack": ("--loglevel=error", "Add `--loglevel=error`."),
    "pip install, uv sync, uv pip": ("-q --quiet", "Add `-q`."),
    "make, cmake, ninja": ("", "Build with `-s`, and keep the errors: `2>&1 | grep -m20 -i error`."),
    "mvn, mvnw, gradle, gradlew": ("-q --quiet", "Add `-q`, which prints only errors."),
    "dotnet": ("-v --verbosity", "Add `--verbosity quiet`."),
    "tsc": ("", "Use `--pretty false | head -30`: the first errors often cause the rest."),
    "eslint": ("--quiet", "Add `--quiet`, and lint only the files that changed."),
    "ruff": ("--output-format --output-format=concise", "Add `--output-format=concise`."),
    "pdflatex, xelatex, latexmk": ("", "Run with `-interaction=batchmode`, then `grep -A3 '^!'` the log."),
    "git diff, git show": ("--stat --name-only", _SUMMARY_FIRST),
    "gh pr diff": ("--name-only", "See `--name-only` first, then only the files that matter."),
    "git log": ("", "Use `--oneline -20`, and name the paths that matter."),
    "git status": ("-s --short --porcelain", "Add `--short`, and have Git ignore generated files."),
    "git merge, git pull, git commit, git clone": ("-q --quiet", "Add `-q`."),
    "gh": ("--jq -q --template", "Pick the fields that matter with `--json` and `--jq`."),
    "gh api": ("--jq -q", "Pick fields with `--jq`, or add `--silent` when the reply is not needed."),
    "gh run view": ("", "Use `--log-failed`, and keep the errors: `| grep -m20 -i error`."),
    "curl, wget": ("", "Save the reply with `-s -o FILE`, then pick from it with `jq` or `grep`."),
    "docker build": ("-q --quiet", "Add `-q`."),
    "docker logs, podman logs, kubectl logs": ("--tail", "Add `--tail 50`."),
    "journalctl": ("-n", "Add `-n 50`, and `-p err` for errors alone."),
    "ls, tree": ("", "List one folder at a time, by name alone: `ls DIR` or `tree -L 2`."),
    "sqlite3, psql, mysql": ("", "Select only the columns that matter, with a `LIMIT`."),
    "jq, yq": ("", "Select only the fields that matter; `keys` and `length` show the shape."),
}
_ADVICE = {program: advice for programs, advice in _QUIETER.items() for program in programs.split(", ")}


def check(scan: Scan, limits: Limits) -> Iterator[Hit]:
    for block, call in scan.results:
        if call.action == "shell" and block.tokens >= limits["tokens"]:
            lines = block.content.line_count if block.content else 0
            yield Hit(
                turn=scan.called_in(block),
                subject=(call.shell and call.shell.program) or call.tool,
                blocks=[block],
                waste=scan.waste(block),
                message=f"{code(_command(call))} printed {size(block)} in {plural(lines, 'line')}.",
                fix=_fix(block, call.shell or Shell("shell", "")),
            )


def _command(call: Call) -> str:
    return " ".join(call.shell.words) if call.shell and call.shell.words else call.subject or call.tool


def _fix(block: Block, shell: Shell) -> str:
    quiet_options, advice = _ADVICE.get(shell.program) or _ADVICE.get(shell.program.split(" ")[0], ("", ""))
    if advice and set(quiet_options.split()).isdisjoint(shell.words):
        return advice
    if shell.filtered:
        return "Its filter still lets too much through: keep fewer lines, or shorter ones."
    if block.content and (block.content.failed or block.content.diagnostic):
        return "Send it to a file, then `grep` that for the first errors."
    return "Keep the end with `2>&1 | tail -30`, or send it to a file and `grep` that."
