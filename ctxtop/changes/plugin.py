"""Install and remove the plugin and the mod, in a marketplace folder beside Claude Code's settings.

The plugin has one switch in the settings, and each part of the mod has its own. A change sets only its
switch. The settings that make Claude Code load the folder are shared, and follow from the switches.

The mod's hook loads this module to read the switches, so slow imports stand inside the functions.
"""

import json
import os
from pathlib import Path
from typing import Any, Literal

from ctxtop.changes import launcher
from ctxtop.core.files import write_atomically
from ctxtop.core.unchecked import at, table_at, table_in

ModPart = Literal["guard", "defer", "compactOnLeaving", "keepWarm", "compactBetween"]

PACKAGED = Path(__file__).with_name("plugins")
PLUGIN_ID, MOD_ID = "ctxtop@ctxtop", "ctxtop-mod@ctxtop"
PLUGIN_SWITCH = ("enabledPlugins", PLUGIN_ID)
MOD_SWITCH = ("enabledPlugins", MOD_ID)
DEFAULT_TOOLS_FILE = "idle-tools.txt"
"""A copy of the mod that has this file defers the tools in it, guards and compacts on leaving.

So the mod works with no switches when it is installed from the repository. `setup` leaves the file out.
"""

_NAMES = ("ctxtop", "ctxtop-mod")
_FOLDER_NAME = "ctxtop-plugin"
_MARKETPLACE = ("extraKnownMarketplaces", "ctxtop")
_OPTIONS = ("pluginConfigs", MOD_ID, "options")


def switch(part: ModPart) -> tuple[str, ...]:
    """Return the place of the setting that switches a part of the mod on and holds its value."""
    return (*_OPTIONS, part)


def switched_on(values: dict[str, Any]) -> dict[str, Any]:
    """Return the value of each part of the mod that these settings switch on. The plugin brings the guard."""
    implied = {"guard": True} if at(values, *PLUGIN_SWITCH) is True else {}
    return {part: value for part, value in (implied | table_at(values, *_OPTIONS)).items() if value}


def folder(claude_dir: Path) -> Path:
    return claude_dir / _FOLDER_NAME


def has_own_marketplace(claude_dir: Path, values: dict[str, Any]) -> bool:
    """Return whether the user has added ctxtop's repository as a marketplace, in place of this folder."""
    known = at(values, *_MARKETPLACE) or _known_marketplaces(claude_dir).get("ctxtop")
    return bool(known) and not _is_our_folder(at(known, "source", "path"))


def loading(claude_dir: Path, values: dict[str, Any]) -> dict[tuple[str, ...], object | None]:
    """Return the shared settings as the switches require them. None stands for a setting to delete."""
    from ctxtop.core.messages import UserError

    needed = bool(switched_on(values))
    if has_own_marketplace(claude_dir, values):
        if needed and at(values, *MOD_SWITCH) is None:
            raise UserError(f"you added ctxtop's marketplace yourself, so first install {MOD_ID} in /plugin")
        return {}
    if not needed:
        return {_MARKETPLACE: None, MOD_SWITCH: None}
    source = {"source": {"source": "directory", "path": str(folder(claude_dir))}}
    # A mod that the user has turned off in /plugin stays off, and `doctor` says so.
    return {_MARKETPLACE: source, MOD_SWITCH: at(values, *MOD_SWITCH) is not False}


def outdated(claude_dir: Path, values: dict[str, Any]) -> dict[Path, str]:
    """Return the text of each file that these settings need and that is missing or different."""
    if not switched_on(values) or has_own_marketplace(claude_dir, values):
        return {}
    wanted = {folder(claude_dir) / path: text for path, text in _texts().items()}
    return {p: text for p, text in wanted.items() if not p.is_file() or p.read_bytes() != text.encode()}


def write(texts: dict[Path, str]) -> None:
    from ctxtop.changes.settings_file import hand_over, make_folder

    for path, text in texts.items():
        make_folder(path.parent)
        write_atomically(path, text.encode())
        hand_over(path)


def clean_up(claude_dir: Path, values: dict[str, Any]) -> None:
    """Delete what these settings no longer need: the files, and Claude Code's own record of them."""
    import shutil

    from ctxtop.clients.claude.processes import running

    ours = folder(claude_dir)
    if "defer" in switched_on(values) or not at(values, *PLUGIN_SWITCH):
        # An earlier release wrote this file for `setup plugin --mod`.
        (ours / "ctxtop-mod" / DEFAULT_TOOLS_FILE).unlink(missing_ok=True)
    if switched_on(values) or not ours.exists():
        return
    known = _known_marketplaces(claude_dir)
    if _is_our_folder(at(known, "ctxtop", "source", "path")):
        del known["ctxtop"]
        write_atomically(_known_marketplaces_path(claude_dir), json.dumps(known, indent=2).encode())
    # An open session keeps the plugin's hooks, and reports each as failed if its folder is gone.
    if running([claude_dir]):
        for path in ours.rglob("*"):
            if path.is_file():
                path.unlink()
    else:
        shutil.rmtree(ours, ignore_errors=True)


def _texts() -> dict[Path, str]:
    """Return the packaged files, changed so that they run this copy of ctxtop by its full path."""
    texts = {
        path.relative_to(PACKAGED): path.read_text(encoding="utf-8")
        for path in sorted(PACKAGED.rglob("*"))
        if path.is_file() and path.name != DEFAULT_TOOLS_FILE
    }
    script, hooks_file = Path("ctxtop-mod/hooks/register.js"), Path("ctxtop/hooks/hooks.json")
    texts[script] = texts[script].replace('= ["ctxtop"]', f"= {json.dumps(launcher.words())}")
    hooks = json.loads(texts[hooks_file])
    for (group,) in hooks["hooks"].values():
        group["hooks"][0] |= launcher.hook_entry("hook", "--plugin")
    texts[hooks_file] = json.dumps(hooks, indent=2)
    plugins = [{"name": name, "source": f"./{name}"} for name in _NAMES]
    listing = {"name": "ctxtop", "owner": {"name": "ctxtop"}, "plugins": plugins}
    texts[Path(".claude-plugin/marketplace.json")] = json.dumps(listing, indent=2)
    return texts


def _is_our_folder(path: object) -> bool:
    return isinstance(path, str) and Path(path).name == _FOLDER_NAME


def _known_marketplaces(claude_dir: Path) -> dict[str, Any]:
    return table_in(_known_marketplaces_path(claude_dir))


def _known_marketplaces_path(claude_dir: Path) -> Path:
    plugins = os.environ.get("CLAUDE_CODE_PLUGIN_CACHE_DIR") or claude_dir / "plugins"
    return Path(plugins, "known_marketplaces.json")
