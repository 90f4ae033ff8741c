"""The themes as Textual's own widgets need them, and remembering the user's choice."""

from functools import cache
from pathlib import Path

from textual.theme import Theme

from ctxtop.core.files import write_atomically
from ctxtop.core.messages import UserError
from ctxtop.core.settings import Settings, SettingsError
from ctxtop.draw.look import SCHEMES, Look
from ctxtop.draw.palette import Scheme


def scheme_of(settings: Settings) -> Scheme:
    for scheme in SCHEMES:
        if settings.theme in (scheme, None):
            return scheme
    raise SettingsError("theme", f"must be one of {', '.join(SCHEMES)}, not {settings.theme!r}")


@cache
def theme_of(look: Look) -> Theme:
    return Theme(
        name=look.scheme,
        dark=look.scheme != "light",
        primary=look.hex("accent"),
        accent=look.hex("key"),
        success=look.hex("good"),
        warning=look.hex("warn"),
        error=look.hex("bad"),
        foreground=look.hex("text"),
        background=look.hex("ground"),
        surface=look.hex("band"),
        panel=look.hex("cursor"),
    )


def remember(scheme: Scheme, path: Path) -> None:
    """Write the theme into the settings file, and leave all else in it as it is."""
    import tomlkit

    try:
        document = tomlkit.parse(path.read_bytes().decode("utf-8-sig") if path.exists() else "")
        document["theme"] = scheme
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, tomlkit.dumps(document).encode())
    except (OSError, ValueError) as error:
        raise UserError(f"cannot remember the theme in {path}: {error}") from error
