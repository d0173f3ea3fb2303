"""Numbers as a paper prints them: to the digits that their uncertainty supports, at any scale."""

import math

from bugsflow.analysis.records import Summary

MISSING = "\N{EN DASH}"
_MINUS = "\N{MINUS SIGN}"
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_MOST_DIGITS = 12


def fixed(value: float, decimals: int = 0, plain_from: int = -4) -> str:
    """A number to so many decimal places, or with a power of ten if huge or below 10^plain_from."""
    if math.isnan(value):
        return MISSING
    if math.isinf(value):
        return "∞" if value > 0 else f"{_MINUS}∞"
    value = round(float(value), decimals)
    if value == 0:
        return f"{0:.{decimals if 0 <= decimals <= 4 else 0}f}"
    power = _power(value)
    if plain_from <= power < 7:
        text = f"{value:,.{max(decimals, 0)}f}"
    else:
        mantissa, exponent = f"{value:.{min(max(power + decimals, 0), _MOST_DIGITS)}e}".split("e")
        text = mantissa + times_ten_to(int(exponent))
    return text.replace("-", _MINUS)


def significant(value: float, digits: int = 3) -> str:
    if not math.isfinite(value) or value == 0:
        return fixed(value)
    return fixed(value, digits - 1 - _power(float(f"{value:.{digits - 1}e}")))


def estimate(value: float, row: Summary, extra: int = 0) -> str:
    """One of a row's estimates, to the second digit of the row's spread, and `extra` more."""
    # A heavy tail inflates the SD, but not the interval.
    spreads = [s for s in (row.sd, (row.upper - row.lower) / 2) if 0 < s < math.inf]
    if not spreads or not math.isfinite(value) or value == 0:
        return fixed(value) if float(value).is_integer() else significant(value, 6)
    decimals, power = 1 - _power(min(spreads)), _power(value)
    if row.lower > 0 or row.upper < 0:
        # The near end of a skewed interval must not round to 0.
        decimals = max(decimals, 1 - power)
    # The row's own size picks the notation, so that an interval's two ends look alike.
    plain_from = 0 if max(abs(row.median), min(spreads)) < 1e-4 else -7
    return fixed(value, min(decimals + extra, _MOST_DIGITS - 1 - power), plain_from)


def interval(lower: float, upper: float, row: Summary) -> str:
    if math.isnan(lower) and math.isnan(upper):
        return MISSING
    return f"{estimate(lower, row)} to {estimate(upper, row)}"


def median_and_interval(row: Summary | None) -> str:
    if row is None or math.isnan(row.median):
        return MISSING
    return f"{estimate(row.median, row)} ({interval(row.lower, row.upper, row)})"


def times_ten_to(power: int) -> str:
    return f"\N{MULTIPLICATION SIGN}10{str(power).translate(_RAISED)}"


def percent(share: float) -> str:
    return f"{100 * share:g}%"


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def _power(value: float) -> int:
    return math.floor(math.log10(abs(value)))
