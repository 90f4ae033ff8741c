"""What the hooks need to know about a model.

The price table takes longer to load than a hook may. So the usual answers come from `model_facts.py`,
which is generated from the table, and only the others load it.
"""

from __future__ import annotations

from ctxtop.core.pricing.ids import cloud_region, normalise
from ctxtop.core.unchecked import text_of
from ctxtop.hooks import folders, model_facts

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ctxtop.core.model import Rates


def tokenizer_of(model: str) -> str:
    return "old" if normalise(model) in model_facts.OLD_TOKENIZER else "new"


def compacts_when_full(model: str) -> bool:
    return normalise(model) in model_facts.COMPACTS_WHEN_FULL


def write_usd(tokens: int, model: str, fast: bool, ttl: int, now: float) -> float | None:
    """Return what writing these tokens to the cache costs, or None if the model has no price."""
    settings = text_of(folders.settings_file())
    has_list_price = not (fast or cloud_region(model) or "prices" in settings or "aliases" in settings)
    if has_list_price and (by_ttl := model_facts.WRITE_USD_PER_MILLION.get(normalise(model))):
        return tokens * by_ttl[ttl] / 1e6
    rates = users_rates(model, fast, now)
    return tokens * rates.at(tokens).write(ttl) if rates else None


def users_rates(model: str, fast: bool, now: float) -> Rates | None:
    """Return the model's rates from the whole table, under the user's own prices. This is slow."""
    from ctxtop.core.pricing.table import Prices
    from ctxtop.core.settings import load_settings, settings_path

    return Prices(load_settings(settings_path())).rates(model, now, fast)
