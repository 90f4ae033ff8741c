"""Where ctxtop keeps its own files.

These are the folders that platformdirs names, which a test checks. Outside Windows they are worked out here,
because importing platformdirs takes longer than a whole run of the guard.
"""

import os
import sys


def settings_file() -> str:
    return os.path.join(_folder("XDG_CONFIG_HOME", "~/.config"), "settings.toml")


def state_dir() -> str:
    return _folder("XDG_STATE_HOME", "~/.local/state")


def data_dir() -> str:
    return _folder("XDG_DATA_HOME", "~/.local/share")


def _folder(variable: str, usual: str) -> str:
    if sys.platform == "win32":
        import platformdirs

        return platformdirs.user_data_dir("ctxtop", appauthor=False)
    base = os.environ.get(variable, "").strip()
    if not os.path.isabs(base):
        base = os.path.expanduser("~/Library/Application Support" if sys.platform == "darwin" else usual)
    if not os.path.isabs(base):
        raise OSError("the home folder is not known")
    return os.path.join(base, "ctxtop")
