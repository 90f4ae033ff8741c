"""Numbers as people read them. Unknown is a question mark, never a zero."""

TYPE_CHECKING = False  # the status line imports this module, and has no time for `typing` or the model
if TYPE_CHECKING:
    from ctxtop.core.model import Totals

UNKNOWN = "?"


def tokens(count: float | None) -> str:
    """Format a number of tokens: `842`, `1.9k`, `142k`, `1.2M`, `1.8B`."""
    if count is None:
        return UNKNOWN
    if count < 0:
        return "-" + tokens(-count)
    for size, suffix in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if count >= size * 0.9995:
            scaled = count / size
            return f"{scaled:.1f}".removesuffix(".0") + suffix if scaled < 99.95 else f"{scaled:.0f}{suffix}"
    return f"{count:.0f}"


def dollars(amount: float | None) -> str:
    """Format an amount: `$1,204`, `$2.75`, `-$0.40`, `<$0.01`."""
    if amount is None:
        return UNKNOWN
    size = abs(amount)
    if size < 0.005:
        return "<$0.01" if amount > 1e-9 else "$0.00"
    return ("-$" if amount < 0 else "$") + (f"{size:,.0f}" if size >= 999.995 else f"{size:.2f}")


def cents(amount: int) -> str:
    """Format whole cents exactly, for a column that has to add up: `$1,204.07`."""
    sign = "-" if amount < 0 else ""
    return f"{sign}${abs(amount) / 100:,.2f}"


def about(figure: str) -> str:
    """Mark a figure as an estimate, unless it is zero, nearly zero or unknown."""
    return figure if figure in (UNKNOWN, "0", "0%", "$0.00") or figure.startswith("<") else f"≈{figure}"


def about_tokens(number: float | None, exact: bool = False) -> str:
    """Format a number of tokens, with the mark of an estimate unless it is exact."""
    return tokens(number) if exact else about(tokens(number))


def about_dollars(amount: float | None, exact: bool = False) -> str:
    """Format an amount, with the mark of an estimate unless it is exact."""
    return dollars(amount) if exact else about(dollars(amount))


def cost(totals: "Totals", lacking: bool = False) -> str:
    """Format a total as `$2.75`, or as `≥$2.75` if some of the cost is not known."""
    return at_least(totals.cost_usd, bool(lacking or totals.unpriced_requests or totals.incomplete_requests))


def at_least(amount: float | None, lacking: bool) -> str:
    """Format an amount, with the mark of a lower bound if something is `lacking` from it."""
    if amount is None or not lacking:
        return dollars(amount)
    return "≥" + dollars(amount).replace("<$0.01", "$0.00")


def percent(share: float | None) -> str:
    if share is None:
        return UNKNOWN
    return "<1%" if 0 < share < 0.005 else f"{round(share * 100)}%"


def count(number: int, noun: str) -> str:
    """Format a number with its noun: `1 turn`, `1,317 turns`."""
    return f"{number:,} {noun}" + ("" if number == 1 else "es" if noun.endswith("s") else "s")
