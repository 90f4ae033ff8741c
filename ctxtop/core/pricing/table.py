"""What ctxtop knows about each model, and what a request cost at the list prices of its day."""

import tomllib
from collections.abc import Iterable, Mapping
from datetime import date
from functools import cache
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from ctxtop.core.model import Rates, Usage
from ctxtop.core.pricing.ids import cloud_region, normalise
from ctxtop.core.settings import Settings, SettingsError

_Table = Mapping[str, Any]
"""A table of models.toml, whose comments describe the keys."""

_EPOCH = date(1970, 1, 1).toordinal()
_WRITE_5M_TIMES_INPUT, _WRITE_1H_TIMES_INPUT = 1.25, 2.0
_REGIONAL_PREMIUM, _GOVERNMENT_PREMIUM = 1.1, 1.2
_TYPICAL_RATIOS = Rates(input=1, output=5, read=0.1, write_5m=1.25, write_1h=2)
"""A cost that a client recorded is spread over the kinds of tokens in these proportions."""


class ModelInfo(Struct, frozen=True):
    id: str
    window: int
    tokenizer: Literal["new", "old", "o200k"]
    keeps_thinking: bool
    compacts_when_full: bool


class Prices:
    """The bundled table, with the user's own prices and aliases on top."""

    def __init__(self, settings: Settings | None = None) -> None:
        settings = settings or Settings()
        self.as_of: date = _bundled()["as_of"]
        self._web_search: float = _bundled()["web_search"]
        self._models: dict[str, _Table] = dict(_bundled()["model"])
        self._aliases = {alias.lower(): normalise(name) for alias, name in settings.aliases.items()}
        self._rates: dict[tuple[str, int | None, bool, bool, bool], Rates | None] = {}
        for name, own in settings.prices.items():
            self._models[normalise(name)] = _with_own_prices(name, self._models.get(normalise(name)), own)
        for alias, name in settings.aliases.items():
            if normalise(name) not in self._models:
                raise SettingsError(f"aliases.{alias}", f"names {name}, which is not a known model")

    @property
    def ids(self) -> list[str]:
        return [entry.get("id", name) for name, entry in self._models.items()]

    def model(self, model: str) -> ModelInfo | None:
        name = self._name(model)
        entry = self._models.get(name)
        if entry is None:
            return None
        return ModelInfo(
            id=entry.get("id", name),
            window=int(entry.get("window", 1_000_000)),
            tokenizer=entry.get("tokenizer", "new"),
            keeps_thinking=entry.get("keeps_thinking", True),
            compacts_when_full=entry.get("compacts_when_full", False),
        )

    def rates(
        self,
        model: str,
        timestamp: float | None,
        fast: bool = False,
        us_only: bool = False,
        flex: bool = False,
    ) -> Rates | None:
        """Return a model's rates at a time, or its latest with no time. An unpriced model has none."""
        day = None if timestamp is None else _EPOCH + int(timestamp // 86_400)
        key = (model, day, fast, us_only, flex)
        if key not in self._rates:
            entry = self._models.get(self._name(model), {})
            on = self.as_of.toordinal() if day is None else day
            tier = entry.get("fast") if fast else entry.get("flex") if flex else None
            times = (tier["times"] if tier and _holds(tier, on) else 1) * _premium(entry, model, us_only)
            self._rates[key] = _rates(entry, on, times) if "input" in entry else None
        return self._rates[key]

    def rates_for(self, usage: Usage, timestamp: float | None) -> Rates | None:
        """Return the rates of one request. With no list price, they add up to what the client recorded."""
        rates = self.rates(usage.model, timestamp, usage.fast, usage.us_only, usage.flex)
        if rates is None and usage.recorded_usd and (weight := _token_cost(usage, _TYPICAL_RATIOS)):
            return _scaled(_TYPICAL_RATIOS, usage.recorded_usd / weight, usage.recorded_usd / weight)
        return rates

    def cost(self, usages: Iterable[Usage], timestamp: float | None) -> float | None:
        """Return the cost in dollars, or None if there is no usage or if any of it is unpriced."""
        total = None
        for usage in usages:
            rates = self.rates_for(usage, timestamp)
            if rates is None:
                return None
            searches = usage.web_searches * self._web_search
            total = (total or 0.0) + (_token_cost(usage, rates.at(usage.context)) + searches)
        return total

    def _name(self, model: str) -> str:
        name = normalise(model)
        return self._aliases.get(model.lower()) or self._aliases.get(name) or name


@cache
def _bundled() -> _Table:
    table = tomllib.loads(Path(__file__).with_name("models.toml").read_text(encoding="utf-8"))
    models = {normalise(name): entry | {"id": name} for entry in table["model"] for name in entry["ids"]}
    return table | {"model": {name: _family(table, name) | entry for name, entry in models.items()}}


def _family(table: _Table, name: str) -> dict[str, Any]:
    """Return the defaults that a model shares with its family."""
    return dict(table["gpt"]) if name.startswith("gpt-") else {}


def _with_own_prices(name: str, entry: _Table | None, own: Mapping[str, float]) -> _Table:
    """Lay a user's prices over a model's. They hold on every day, so the model's earlier prices go."""
    merged = {**(entry or {"window": 200_000} | _family(_bundled(), name) | {"long": None}), **own}
    if own.keys() - {"window"}:
        merged.pop("earlier", None)
        for key in ("input", "output"):
            if key not in merged:
                raise SettingsError(f"prices.{name}.{key}", "is missing")
        merged.setdefault("read", merged["input"] / 10)
    if merged.get("window", 1_000) < 1_000:
        raise SettingsError(f"prices.{name}.window", "must be 1000 or more")
    return merged


def _holds(period: _Table | None, day: int) -> bool:
    return bool(period and day <= period.get("until", date.max).toordinal())


def _premium(entry: _Table, model: str, us_only: bool) -> float:
    """Return the multiplier for where the request ran."""
    premiums = entry.get("premiums", ("us", "regional"))
    region = cloud_region(model)
    if region and "regional" in premiums:
        return _GOVERNMENT_PREMIUM if region == "us-gov" else _REGIONAL_PREMIUM
    return _REGIONAL_PREMIUM if us_only and "us" in premiums else 1.0


def _rates(entry: _Table, day: int, times: float) -> Rates:
    prices = {**entry, **next((old for old in entry.get("earlier", ()) if _holds(old, day)), {})}
    for_a_million = Rates(
        input=prices["input"],
        output=prices["output"],
        read=prices["read"],
        write_5m=prices.get("write_5m", prices["input"] * entry.get("writes", _WRITE_5M_TIMES_INPUT)),
        write_1h=prices.get("write_1h", prices["input"] * entry.get("writes", _WRITE_1H_TIMES_INPUT)),
    )
    unit, above = times / 1e6, None
    if _holds(entry.get("long"), day):
        long = entry["long"]
        above = (long["above"], _scaled(for_a_million, long["input"] * unit, long["output"] * unit))
    return _scaled(for_a_million, unit, unit, above)


def _scaled(rates: Rates, inputs: float, output: float, above: tuple[int, Rates] | None = None) -> Rates:
    return Rates(
        input=rates.input * inputs,
        output=rates.output * output,
        read=rates.read * inputs,
        write_5m=rates.write_5m * inputs,
        write_1h=rates.write_1h * inputs,
        above=above,
    )


def _token_cost(usage: Usage, rates: Rates) -> float:
    return (
        usage.input * rates.input
        + usage.output * rates.output
        + usage.cache_read * rates.read
        + usage.write_5m * rates.write_5m
        + usage.write_1h * rates.write_1h
    )
