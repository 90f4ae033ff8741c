"""Read Claude Code's settings, in its own order of precedence.

The status line reads these on every repaint, so this module imports very little.
"""

import json
import os
import sys
from collections.abc import Callable, Mapping

from ctxtop.core.pricing.ids import normalise

SMALLEST_WINDOW, LARGEST_WINDOW = 100_000, 1_000_000
_ALIASES = {"opus": "opus-5-6", "sonnet": "sonnet-5-6", "haiku": "haiku-5-5", "fable": "fable-5-2"}
"""The model that each alias stands for in client 2.1.358."""
_KEY = "autoCompactWindow"

MANAGED_FOLDER = {
    "darwin": "/Library/Application Support/ClaudeCode",
    "win32": r"C:\Program Files\ClaudeCode",
}.get(sys.platform, "/etc/claude-code")
_PROFILES_FOLDER = "/Library/Managed Preferences"
_PROFILE = "com.anthropic.claudecode.plist"
_REGISTRY_KEY = r"SOFTWARE\Policies\ClaudeCode"

Values = dict[str, object]


class ClientSettings:
    """The user's, the project's, the local and the managed settings, each over those before it.

    `CLAUDE_CODE_AUTO_COMPACT_WINDOW` overrules them all.
    """

    def __init__(
        self,
        config_dir: str | None,
        project: str,
        environ: Mapping[str, str],
        as_then: Callable[[Values, str], Values] | None = None,
    ) -> None:
        """Read them all. `as_then` turns a file's values of today into those of another time."""
        self.problems: list[str] = []
        self.files: dict[str, Values] = {}
        """The values of each file or registry key, the weakest first."""
        for path in settings_files(config_dir, project, environ):
            self.files[path] = as_then(self._load(path), path) if as_then else self._load(path)
        self.files |= self._managed(config_dir, environ)
        self.values: Values = {}
        self.env = dict(environ)
        """The environment, with each file's `env` over it."""
        for values in self.files.values():
            self.values |= values
            if isinstance(env := values.get("env"), dict):
                self.env |= {name: str(value) for name, value in env.items()}

    @property
    def model(self) -> str:
        return self.env.get("ANTHROPIC_MODEL") or str(self.values.get("model", ""))

    @property
    def long_context_off(self) -> bool:
        return self.is_on("CLAUDE_CODE_DISABLE_1M_CONTEXT")

    @property
    def compaction_off(self) -> bool:
        off = self.is_on("DISABLE_AUTO_COMPACT") or self.is_on("DISABLE_COMPACT")
        return off or self.values.get("autoCompactEnabled") is False

    @property
    def percent(self) -> int | None:
        """The share of the window at which to compact, if a variable sets one."""
        percent = _number(self.env.get("CLAUDE_AUTOCOMPACT_PCT_OVERRIDE"))
        return percent if percent and percent <= 100 else None

    def window(self, known_model: bool) -> int | None:
        """Return the model's window, if a variable sets it and the client heeds that for this model."""
        if known_model and not self.is_on("DISABLE_COMPACT"):
            return None
        return _number(self.env.get("CLAUDE_CODE_MAX_CONTEXT_TOKENS"))

    def gauge(self, model: str) -> int | None:
        """Return the auto-compact window, if one is set. In the strongest file, the model's entry wins."""
        if chosen := _number(self.env.get("CLAUDE_CODE_AUTO_COMPACT_WINDOW")):
            return max(chosen, SMALLEST_WINDOW)
        for values in reversed(self.files.values()):
            own = _entry(values.get("modelSettings"), normalise(model)).get(_KEY)
            if own == "auto":
                return None
            if chosen := _valid(own) or _valid(values.get(_KEY)):
                return chosen
        return None

    def is_on(self, name: str) -> bool:
        return self.env.get(name, "").strip().lower() in ("1", "true", "yes", "on")

    def _managed(self, config_dir: str | None, environ: Mapping[str, str]) -> dict[str, Values]:
        """Return an administrator's settings. Only the strongest source counts, unless it asks to merge."""
        found: dict[str, Values] = {}
        for places in _managed_sources(config_dir, environ):
            source = {place: values for place in places if (values := self._load(place))}
            found = source | found
            if found and not any(it.get("managedSourcesBehavior") == "merge" for it in found.values()):
                break
        return found

    def _load(self, place: str) -> Values:
        try:
            values = _read_registry(place) if place.startswith("HKEY_") else _read_file(place)
        except (OSError, ValueError, RecursionError) as error:
            self.problems.append(f"{place} was ignored: {error}")
            return {}
        return values if isinstance(values, dict) else {}


def settings_files(config_dir: str | None, project: str, environ: Mapping[str, str]) -> list[str]:
    """Return the paths of the user's and the project's files, the weakest first."""
    paths = [os.path.join(config_dir, "settings.json")] if config_dir else []
    # In the home folder, `.claude` is the default user folder, which `config_dir` may have replaced.
    if os.path.isabs(project) and not project.startswith(("//", "\\\\")) and not _is_home(project, environ):
        root = _repository(project, environ)
        paths.append(os.path.join(project, ".claude", "settings.json"))
        paths += [
            os.path.join(one, ".claude", "settings.local.json") for one in dict.fromkeys((project, root))
        ]
    return paths


def _managed_sources(config_dir: str | None, environ: Mapping[str, str]) -> list[list[str]]:
    """Return the places of each source of managed settings. The strongest source comes first."""
    sources = [[os.path.join(config_dir, "remote-settings.json")]] if config_dir else []
    if sys.platform == "darwin":
        for folder in (environ.get("USER", ""), ""):
            sources.append([os.path.join(_PROFILES_FOLDER, folder, _PROFILE)])
    if sys.platform == "win32":
        sources.append([f"HKEY_LOCAL_MACHINE\\{_REGISTRY_KEY}"])
    sources.append(_managed_files())
    if sys.platform == "win32":
        sources.append([f"HKEY_CURRENT_USER\\{_REGISTRY_KEY}"])
    return sources


def _managed_files() -> list[str]:
    folder = os.path.join(MANAGED_FOLDER, "managed-settings.d")
    try:
        names = sorted(name for name in os.listdir(folder) if name.endswith(".json") and name[0] != ".")
    except OSError:
        names = []
    return [
        os.path.join(MANAGED_FOLDER, "managed-settings.json"),
        *(os.path.join(folder, it) for it in names),
    ]


def _read_file(path: str) -> object:
    if not os.path.isfile(path):
        return None
    with open(path, "rb") as file:
        data = file.read()
    if not path.endswith(".plist"):
        return json.loads(data.strip() or b"{}")
    import plistlib
    from xml.parsers.expat import ExpatError

    try:
        return plistlib.loads(data)
    except ExpatError as error:
        raise ValueError(error) from error


def _read_registry(place: str) -> object:
    if sys.platform == "win32":
        import winreg

        hive, _, path = place.partition("\\")
        try:
            with winreg.OpenKey(getattr(winreg, hive), path) as key:
                return json.loads(str(winreg.QueryValueEx(key, "Settings")[0]))
        except FileNotFoundError:
            pass
    return None


def _repository(project: str, environ: Mapping[str, str]) -> str:
    """Return the root of the git repository or of a worktree's main checkout, or else the folder itself."""
    folder = os.path.normpath(project)
    while not os.path.exists(marker := os.path.join(folder, ".git")):
        if folder == (folder := os.path.dirname(folder)):
            return project
    if os.path.isfile(marker):
        try:
            with open(marker, encoding="utf-8", errors="replace") as file:
                target = os.path.join(folder, file.readline(4096).removeprefix("gitdir:").strip())
        except OSError:
            return project
        main, found, _ = os.path.normpath(target).partition(os.path.join(os.sep + ".git", "worktrees", ""))
        folder = main if found else folder
    return project if _is_home(folder, environ) else folder


def _entry(by_model: object, model: str) -> Values:
    """Return the model's entry in `modelSettings`, under any spelling of its name."""
    entries = by_model if isinstance(by_model, dict) else {}
    alias = next((alias for alias, name in _ALIASES.items() if model == f"claude-{name}"), model)
    spelt = (entry for name, entry in entries.items() if normalise(name) in (model, alias))
    found = entries.get(model) or next(spelt, None)
    return found if isinstance(found, dict) else {}


def _valid(value: object) -> int | None:
    """Return the window if the client accepts it. It ignores a small one, and one in quotes."""
    if isinstance(value, int | float) and value >= SMALLEST_WINDOW and value % 1 == 0:
        return min(int(value), LARGEST_WINDOW)
    return None


def _is_home(folder: str, environ: Mapping[str, str]) -> bool:
    home = environ.get("HOME") or environ.get("USERPROFILE")
    return bool(home) and os.path.normpath(folder) == os.path.normpath(home or "")


def _number(value: object) -> int | None:
    digits = str(value).strip().removesuffix(".0")
    return int(digits) or None if digits.isdecimal() and len(digits) < 10 else None
