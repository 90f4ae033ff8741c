"""The user's settings: one TOML file, checked so that a mistake is named by its key."""

import os
import tomllib
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from msgspec import Struct, field

from ctxtop.core.folders import settings_file
from ctxtop.core.messages import UserError
from ctxtop.core.numbers import AmbiguousNumber, parse_tokens

T = TypeVar("T")

PRICE_KEYS = ("input", "output", "read", "write_5m", "write_1h", "window")
_TOP_LEVEL_KEYS = (
    "window", "dirs", "theme", "graph", "alerts", "alert_command", "budget", "history", "rules", "levers",
    "keys", "prices", "aliases",
)  # fmt: skip
_TYPE_NAMES: dict[type, str] = {str: "text in quotes", bool: "true or false", dict: "a table", list: "a list"}


class SettingsError(UserError):
    def __init__(self, key: str, problem: str) -> None:
        super().__init__(key, problem)

    def __str__(self) -> str:
        return "settings: {} {}".format(*self.args)

    def within(self, path: Path) -> UserError:
        return UserError("{}: {} {}".format(path, *self.args))


class Settings(Struct, frozen=True):
    """The settings file's values. The layers that define rules, levers, themes and keys check those names."""

    window: int | None = None
    dirs: tuple[str, ...] = ()
    theme: str | None = None
    graph: str | None = None
    alerts: str = "show"
    keep_deleted: bool = True
    muted: frozenset[str] = frozenset()
    thresholds: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    dials: Mapping[str, int | str] = field(default_factory=dict)
    keys: Mapping[str, str] = field(default_factory=dict)
    prices: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    aliases: Mapping[str, str] = field(default_factory=dict)
    alert_command: str = ""
    budget: Mapping[str, float] = field(default_factory=dict)
    """The cost in dollars that raises an alert, under the keys `session` and `day`."""


def settings_path() -> Path:
    return Path(settings_file())


def load_settings(path: Path) -> Settings:
    """Read the settings file, or return the defaults if it does not exist."""
    try:
        return parse_settings(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except (FileNotFoundError, NotADirectoryError):
        return Settings()
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise UserError(f"{path} is not UTF-8: save it with that encoding") from error
    except tomllib.TOMLDecodeError as error:
        raise UserError(f"{path} is not valid TOML: {error}") from error
    except RecursionError as error:
        raise UserError(f"{path} nests its lists or tables too deeply: remove that value") from error
    except SettingsError as error:
        raise error.within(path) from error


def parse_settings(raw: Mapping[str, Any]) -> Settings:
    require_known("", raw, _TOP_LEVEL_KEYS)
    history, rules = _table("history", raw), _table("rules", raw)
    require_known("history.", history, ("keep_deleted",))
    return Settings(
        window=parse_window("window", raw["window"]) if "window" in raw else None,
        dirs=tuple(map(os.path.expanduser, _texts("dirs", raw.get("dirs", [])))),
        theme=_typed("theme", raw["theme"], str) if "theme" in raw else None,
        graph=_choice("graph", raw["graph"], ("braille", "block", "ascii")) if "graph" in raw else None,
        alerts=_choice("alerts", raw.get("alerts", "show"), ("off", "show", "bell", "notify", "desktop")),
        alert_command=_typed("alert_command", raw.get("alert_command", ""), str),
        budget=_budget(raw.get("budget", {})),
        keep_deleted=_typed("history.keep_deleted", history.get("keep_deleted", True), bool),
        muted=frozenset(map(plain_name, _texts("rules.muted", rules.get("muted", [])))),
        thresholds={k: _numbers(f"rules.{k}", v) for k, v in rules.items() if k != "muted"},
        dials={k: _dial(f"levers.{k}", v) for k, v in _table("levers", raw).items()},
        keys={k: _typed(f"keys.{k}", v, str) for k, v in _table("keys", raw).items()},
        prices={k: _price(f"prices.{k}", v) for k, v in _table("prices", raw).items()},
        aliases={k: _typed(f"aliases.{k}", v, str) for k, v in _table("aliases", raw).items()},
    )


def plain_name(typed: str) -> str:
    """Spell a typed name as ctxtop does: `Bash_Cap` becomes `bash-cap`."""
    return "-".join(typed.lower().replace("_", " ").split())


def require_known(prefix: str, given: Iterable[str], known: Collection[str]) -> None:
    """Refuse the first of the `given` names that is not among the `known`, and suggest the nearest."""
    for name in given:
        if name not in known:
            from difflib import get_close_matches

            near = get_close_matches(name, list(known), 1)
            hint = f"did you mean {near[0]}?" if near else f"known: {', '.join(known) or 'none'}"
            raise SettingsError(prefix + name, f"is not known ({hint})")


def parse_window(key: str, value: object) -> int:
    try:
        tokens = parse_tokens(str(value))
    except AmbiguousNumber as error:
        raise SettingsError(key, str(error)) from None
    except ValueError:
        tokens = 0
    if not 1_000 <= tokens <= 1_000_000_000:
        raise SettingsError(key, f"must be a number of tokens from 1000, such as 200000, not {value!r}")
    return tokens


def _typed(key: str, value: object, kind: type[T]) -> T:
    if not isinstance(value, kind):
        raise SettingsError(key, f"must be {_TYPE_NAMES[kind]}, not {value!r}")
    return value


def _table(key: str, raw: Mapping[str, Any]) -> dict[str, Any]:
    return _typed(key, raw.get(key, {}), dict)


def _texts(key: str, value: object) -> list[str]:
    return [_typed(key, item, str) for item in _typed(key, value, list)]


def _choice(key: str, value: object, choices: tuple[str, ...]) -> str:
    if (chosen := str(value).strip().lower()) not in choices:
        raise SettingsError(key, f"must be one of {', '.join(choices)}, not {value!r}")
    return chosen


def _numbers(key: str, value: object) -> dict[str, float]:
    table = _typed(key, value, dict)
    for name, number in table.items():
        if type(number) not in (int, float) or not 0 <= number < 1e15:
            raise SettingsError(f"{key}.{name}", f"must be a number, 0 or more, not {number!r}")
    return table


def _dial(key: str, value: object) -> int | str:
    if isinstance(value, bool) or not isinstance(value, int | str):
        raise SettingsError(key, f"must be a whole number or text in quotes, not {value!r}")
    return value


def _budget(value: object) -> dict[str, float]:
    table = _numbers("budget", value)
    require_known("budget.", table, ("session", "day"))
    return {name: dollars for name, dollars in table.items() if dollars}


def _price(key: str, value: object) -> dict[str, float]:
    table = _numbers(key, value)
    require_known(f"{key}.", table, PRICE_KEYS)
    return table
