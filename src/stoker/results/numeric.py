"""A verdict on a failed comparison of numbers. In doubt it is never `tolerance`, which invites a looser test."""

import math
import sys
from collections.abc import Iterable

from stoker.results.comparisons import Comparison, find_comparisons
from stoker.results.model import Bound, Numeric

MAX_TEXT = 1_000_000
SEVERITY = ("tolerance", "wrong", "nan-mismatch", "garbage")
ABSURD_SIZE, ABSURD_RATIO = 1e8, 1e7
# An error is rounding if it is at most this many times the bound, and at most this share of the values.
ROUNDING = ((10.0, 0.05), (100.0, 1e-4))
# Rounding leaves the first third or so of a type's digits alone. Past these shares, the formula or the method differs.
MOST_ROUNDING = {"float16": 0.05, "float32": 5e-3, "float64": 5e-5}
# Nor does it move different values by one and the same factor, past half of the digits.
MOST_BIAS = {"float16": 0.03, "float32": 3.5e-4, "float64": 1e-5}
LAST_PLACES = 16  # errors within so many units in the last place are rounding, whatever the bound


def judge_numeric(text: str) -> Numeric | None:
    """The worst verdict on the comparisons in a failure's text, or None if it shows none."""
    return worst(_judge(comparison) for comparison in find_comparisons(text[:MAX_TEXT]))


def worst(verdicts: Iterable[Numeric | None]) -> Numeric | None:
    return max(
        filter(None, verdicts),
        key=lambda found: (SEVERITY.index(found.verdict), found.bound.error if found.bound else 0.0),
        default=None,
    )


def round_up(value: float) -> float:
    """The next of 1, 2, 5, 10, 20..., as people write tolerances."""
    value = max(value, sys.float_info.min)
    exponent = math.floor(math.log10(value))
    steps = (float(f"{step}e{exponent}") for step in (1, 2, 5, 10))
    return next(step for step in steps if step >= value * (1 - 1e-9))


def _judge(found: Comparison) -> Numeric | None:
    if found.fault == "shape":
        return Numeric("wrong", "the shapes differ")
    if garbage := _garbage(found):
        return Numeric("garbage", f"{garbage}; no tolerance should hide this")
    if found.pairs and all(math.isnan(got) and math.isnan(expected) for got, expected in found.pairs):
        return Numeric("wrong", "both values are NaN, and this comparison does not treat NaNs as equal")
    if found.fault == "nan" or math.isnan(found.absolute):
        return Numeric("nan-mismatch", "one side has NaN where the other has a number")
    if not found.absolute:
        return None
    if bound := _looser_bound(found):
        kind = "absolute" if bound.parameter == "atol" else "relative"
        measured = f"the {kind} error is {bound.error:.3g} and {bound.parameter} is {bound.current:.3g}"
        return Numeric("tolerance", f"rounding just past the bound: {measured}", bound)
    relative = f" (relative {found.relative:.3g})" if 0 < found.relative < math.inf else ""
    if bias := _bias(found):
        return Numeric("wrong", f"the values are all {1 + bias:.6g} times those expected, which rounding does not do")
    return Numeric(
        "wrong", f"an error of {found.absolute:.3g}{relative} is too large for rounding in {found.precision}"
    )


def _garbage(found: Comparison) -> str | None:
    for got, expected in found.pairs:
        large, small = abs(got), abs(expected)
        if not found.ordered and small > large:
            large, small = small, large
        if large >= ABSURD_SIZE and large > ABSURD_RATIO * small:
            return f"{got:.3g} against {expected:.3g} is an absurd magnitude"
    if found.fault == "inf" or math.isinf(found.absolute):
        return "there is an unexpected infinity"
    against_scale = found.absolute / found.scale if found.scale and math.isinf(found.relative) else found.relative
    if found.absolute >= ABSURD_SIZE and against_scale > ABSURD_RATIO:
        return f"an error of {found.absolute:.3g} is an absurd magnitude"
    return None


def _looser_bound(found: Comparison) -> Bound | None:
    if not (0 < found.absolute < 1e300 and found.relative >= 0 and found.atol >= 0 and found.rtol >= 0):
        return None
    by_atol = found.absolute / found.atol if found.atol > 0 else math.inf
    by_rtol = found.relative / found.rtol if found.rtol > 0 and found.relative else math.inf
    if not _is_rounding(found, min(by_atol, by_rtol, _listed_excess(found))):
        return None
    if (by_rtol < by_atol and found.relative < 1) or (
        not found.atol and 0 < found.relative <= LAST_PLACES * found.epsilon
    ):
        return Bound("rtol", found.rtol, found.relative, round_up(2 * found.relative))
    return Bound("atol", found.atol, found.absolute, round_up(2 * found.absolute))


def _listed_excess(found: Comparison) -> float:
    """How far past `atol + rtol * |expected|` the listed elements are, if the worst ones are among them."""
    errors = [(abs(got - expected), abs(expected)) for got, expected in found.pairs]
    if not errors or found.atol <= 0 or max(errors)[0] < 0.99 * found.absolute:
        return math.inf
    if max(error / size if size else math.inf for error, size in errors) < 0.99 * found.relative:
        return math.inf
    return max(error / (found.atol + found.rtol * size) for error, size in errors)


def _bias(found: Comparison) -> float:
    """The relative error, if it is the same for all elements in view, and too large to be an accident."""
    errors = list({expected: got / expected - 1 for got, expected in found.sample if expected}.values())
    if len(errors) < 2 or found.share < 0.9 or not all(map(math.isfinite, errors)):
        return 0.0
    is_even = max(errors) - min(errors) <= (0.02 if len(errors) > 2 else 0.002) * abs(errors[0])
    return errors[0] if is_even and abs(errors[0]) > MOST_BIAS[found.precision] else 0.0


def _expects_rounded_values(found: Comparison) -> bool:
    """As 3.142 for pi: the test has written out three digits or more, and all of them are right."""

    def is_rounded(got: float, expected: float) -> bool:
        digits = next((n for n in range(1, 7) if float(f"{expected:.{n}g}") == expected), 0)
        return digits >= 3 and not expected.is_integer() and float(f"{got:.{digits}g}") == expected

    return bool(found.pairs) and all(is_rounded(*pair) for pair in found.pairs)


def _is_rounding(found: Comparison, excess: float) -> bool:
    if not found.atol and not found.rtol and found.absolute >= 1:
        return False  # whole numbers, compared exactly
    if math.isinf(found.relative):
        share = found.absolute / (found.scale or 1.0)
    elif found.scale:
        share = min(found.relative or math.inf, found.absolute / found.scale)
    elif found.share < 0.5 and found.atol:
        # A few elements near zero have a large relative error, though the rest of the tensor is right.
        share = min(found.relative, found.absolute)
    else:
        share = found.relative
    if (share > MOST_ROUNDING[found.precision] and not _expects_rounded_values(found)) or _bias(found):
        return False
    return share <= LAST_PLACES * found.epsilon or any(excess <= times and share <= most for times, most in ROUNDING)
