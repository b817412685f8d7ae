"""Find the failed comparisons of numbers in a failure's text: numpy, torch, pytest.approx, unittest, GoogleTest."""

import math
import re
import struct
from collections.abc import Iterable, Iterator
from typing import Literal

import msgspec

NUMBER = r"[-+]?(?:(?:\d{1,330}(?:\.\d{0,330})?|\.\d{1,330})(?:[eE][-+]?\d{1,4})?|nan|NaN|inf|Inf)"
NUMBERS = re.compile(rf"(?<![\w.]){NUMBER}")
SINGLE_EPSILON, DOUBLE_EPSILON = 2.0**-23, 2.0**-52
Precision = Literal["float16", "float32", "float64"]  # the first also stands for bfloat16
TORCH_DEFAULTS: dict[tuple[float, float], Precision] = {  # by atol and rtol
    (1e-5, 1.6e-2): "float16",
    (1e-5, 1e-3): "float16",
    (1e-5, 1.3e-6): "float32",
    (1e-7, 1e-7): "float64",
}


class Comparison(msgspec.Struct, frozen=True):
    """What a library printed about one failed comparison."""

    absolute: float = 0.0  # the largest error
    relative: float = 0.0  # the largest error over its expected value; infinite where zero was expected
    atol: float = 0.0
    rtol: float = 0.0
    pairs: tuple[tuple[float, float], ...] = ()  # (got, expected)
    scale: float | None = None  # the largest expected value, where the text shows values
    share: float = 1.0  # of the elements, how many differ
    epsilon: float = DOUBLE_EPSILON
    precision: Precision = "float64"  # that of the coarser side
    ordered: bool = True  # False where the text does not say which value was expected
    sample: tuple[tuple[float, float], ...] = ()  # the first pairs of its array that the text shows
    fault: str | None = None  # "shape", "nan" or "inf", where the library itself says so


def find_comparisons(text: str) -> Iterator[Comparison]:
    text = re.sub(r"(?m)^E(?: +|$)", "", text)
    for find in (_numpy, _torch, _approx, _unittest, _gtest_near, _gtest_equal, _tensorflow):
        yield from find(text)
    if _SHAPE.search(text):
        yield Comparison(fault="shape")


_SHAPE = re.compile(
    r"^\(shapes \(.*mismatch\)|The values for attribute 'shape' do not match|^\w*Error: Shape mismatch: expected"
    r"|^ *Impossible to compare (?:arrays|lists) with different (?:shapes|sizes)",
    re.MULTILINE,
)


def _number(pattern: str, text: str) -> float | None:
    found = re.search(pattern.replace("#", f"({NUMBER})"), text)
    return float(found[1]) if found else None


def _sections(start: str, text: str) -> list[str]:
    offsets = [found.start() for found in re.finditer(start, text, re.MULTILINE)]
    return [text[begin:end] for begin, end in zip(offsets, [*offsets[1:], len(text)], strict=False)]


def _largest(values: Iterable[float]) -> float | None:
    return max((abs(value) for value in values if math.isfinite(value)), default=0.0) or None


def _share(text: str) -> float:
    found = re.search(r"Mismatched elements: (\d{1,18}) / ([1-9]\d{0,17})", text)
    return int(found[1]) / int(found[2]) if found else 1.0


def _epsilon(text: str, error: float = 0.0) -> float:
    """The precision of the data: by its type's name, or because the error is exactly a 24-bit number."""
    if re.search(r"float16|float32|complex64", text):
        return SINGLE_EPSILON
    is_single = 0 < error < 1e-6 and struct.unpack("f", struct.pack("f", error))[0] == error
    return SINGLE_EPSILON if is_single else DOUBLE_EPSILON


def _is_widened_single(value: float) -> bool:
    """A float32 that is printed as a double has more digits than it can hold."""
    fits = 1e-38 < abs(value) < 1e38 and struct.unpack("f", struct.pack("f", value))[0] == value
    return fits and float(f"{value:.9g}") != value


def _precision(text: str, pairs: Iterable[tuple[float, float]] = ()) -> Precision:
    """By the type that was printed with the values or as the test's argument, not by one in its source."""
    printed = r"(?m)(?:type=(?:torch\.)?|\w = (?:<class 'numpy\.|dtype\('|torch\.)|(?:assert|ACTUAL:|DESIRED:) np\.)"
    if re.search(printed + "b?float16", text):
        return "float16"
    is_single = re.search(printed + "(?:float32|complex64)", text)
    return "float32" if is_single or any(_is_widened_single(value) for pair in pairs for value in pair) else "float64"


def _of_pair(got: float, expected: float, atol: float = 0.0, rtol: float = 0.0, *, ordered: bool = True) -> Comparison:
    error = abs(got - expected)
    size = abs(expected) if ordered else min(abs(got), abs(expected))
    relative = error / size if size else math.inf
    pairs = ((got, expected),)
    return Comparison(
        error, relative, atol, rtol, pairs, _largest([size]), precision=_precision("", pairs), ordered=ordered
    )


def _array(label: str, text: str) -> list[float]:
    found = re.search(rf"(?ms)^\s?(?:{label}): (.*?)(?=^\s?(?:y|DESIRED): |dtype=|shape=|\)$|\n\n|\Z)", text)
    return [float(number) for number in NUMBERS.findall(found[1])] if found else []


def _numpy(text: str) -> Iterator[Comparison]:
    for section in _sections(
        r"^ *(?:\w*Error: )?(?:Not equal to tolerance|(?:Arrays|Items) are not (?:almost )?eq)", text
    ):
        got, expected = _array("x|ACTUAL", section), _array("y|DESIRED", section)
        atol, rtol = _number("atol=#", section) or 0.0, _number("rtol=#", section) or 0.0
        if (decimals := _number("equal to # decimals", section)) is not None and abs(decimals) < 300:
            atol = 1.5 * 10**-decimals
        if (digits := _number("equal to # significant", section)) is not None and abs(digits) < 300:
            rtol = 10 ** (1 - digits)
        absolute = _number(r"Max absolute difference[a-z ]*: #", section)
        if place := re.search(r"(nan|inf)s? (?:location|values) mismatch", section):
            yield Comparison(fault=place[1])
        elif absolute is not None:
            yield _numpy_arrays(section, Comparison(absolute, atol=atol, rtol=rtol), got, expected)
        elif len(got) == len(expected) == 1:
            pair = _of_pair(got[0], expected[0], atol, rtol)
            yield msgspec.structs.replace(pair, precision=_precision(section, pair.pairs))


def _numpy_arrays(text: str, found: Comparison, got: list[float], expected: list[float]) -> Comparison:
    relative = _number(r"Max relative difference[a-z ]*: #", text) or 0.0
    listed = re.findall(rf"({NUMBER}) \(ACTUAL\), ({NUMBER}) \(DESIRED\)", text)
    pairs = [(float(left), float(right)) for left, right in listed]
    scale = _largest([*expected, *(right for _, right in pairs)])
    # numpy leaves the elements that should be zero out of its relative difference.
    at_zero = [abs(left) for left, right in (*pairs, *zip(got, expected, strict=False)) if right == 0]
    beyond_scale = scale is not None and found.absolute > (1e3 if "..." in text else 1.1) * relative * scale
    if relative <= found.rtol or beyond_scale or any(error > found.atol for error in at_zero):
        relative = math.inf
    return msgspec.structs.replace(
        found,
        relative=relative,
        pairs=tuple(pairs),
        sample=tuple(pairs or zip(got, expected, strict=False)),
        scale=scale,
        share=_share(text),
        epsilon=_epsilon(text),
        precision=_precision(text, pairs),
    )


def _torch(text: str) -> Iterator[Comparison]:
    for section in _sections(r"(?:Tensor-likes|Scalars) are not (?:close|equal)!", text):
        absolute = _number("[Aa]bsolute difference: #", section)
        if absolute is None:
            continue
        scalars = re.search(rf"Expected ({NUMBER}) but got ({NUMBER})", section)
        found = Comparison(
            absolute,
            _number("[Rr]elative difference: #", section) or 0.0,
            _number(r"[Aa]bsolute difference: .{0,200}\(up to # allowed", section) or 0.0,
            _number(r"[Rr]elative difference: .{0,200}\(up to # allowed", section) or 0.0,
            ((float(scalars[2]), float(scalars[1])),) if scalars else (),
            share=_share(section),
            epsilon=_epsilon("", absolute),
        )
        yield msgspec.structs.replace(found, precision=_torch_precision(found))


def _torch_precision(found: Comparison) -> Precision:
    """torch names no type, but each has its default bounds, and it prints the difference in full."""
    if not 1e-38 < found.absolute < 1e38:
        return "float64"
    is_narrow = struct.unpack("f", struct.pack("f", found.absolute))[0] == found.absolute
    if not is_narrow and float(f"{found.absolute:.9g}") != found.absolute:
        return _precision("", found.pairs)
    has_few_bits = (math.frexp(found.absolute)[0] * 2**11).is_integer()
    return TORCH_DEFAULTS.get((found.atol, found.rtol), "float16" if has_few_bits else "float32")


_APPROX = rf"(?P<expected>{NUMBER})(?: (?:±|\+-|\\xb1) (?P<allowed>{NUMBER}|\?\?\?))?"
_APPROX_ROW = re.compile(rf"(?m)\| (?P<got>{NUMBER}) +\| {_APPROX}")
_APPROX_SCALAR = re.compile(rf"Obtained: (?:np\.\w+\()?(?P<got>{NUMBER})\)?\n\s*Expected: {_APPROX}")
_APPROX_LINE = re.compile(rf"assert (?:np\.\w+\()?(?P<got>{NUMBER})\)? == (?=\S+ ±){_APPROX}")
_APPROX_REVERSED = re.compile(rf"assert (?=\S+ ±){_APPROX} == (?:np\.\w+\()?(?P<got>{NUMBER})")


def _approx(text: str) -> Iterator[Comparison]:
    """pytest.approx prints each element's own allowance, so each row is a comparison."""
    patterns = (_APPROX_ROW, _APPROX_SCALAR) if "comparison failed" in text else ()
    rows = next(filter(None, (list(p.finditer(text)) for p in (*patterns, _APPROX_LINE, _APPROX_REVERSED))), [])
    if not rows:
        return
    headline = re.search(r"(?m)^ *(?:AssertionError: )?assert .*approx\(\[(.*)", text)
    shown = NUMBERS.findall(re.sub(r"\.\.\.\S*|± ?[^,.]*(?:\.\d\S*)?", " ", headline[1])) if headline else []
    scale = _largest([*(float(row["expected"]) for row in rows), *map(float, shown)])
    sample = tuple((float(row["got"]), float(row["expected"])) for row in rows[:20])
    precision = _precision(text, sample)
    found = []
    for row in rows:
        allowed = float(row["allowed"]) if row["allowed"] not in (None, "???") else 0.0
        pair = _of_pair(float(row["got"]), float(row["expected"]), allowed)
        found.append(
            msgspec.structs.replace(pair, scale=scale, share=_share(text), epsilon=_epsilon(text), precision=precision)
        )
    yield from (msgspec.structs.replace(row, sample=sample) for row in found)
    largest = _number("Max absolute difference: #", text)
    if largest is not None and not largest <= 1.5 * max(row.absolute for row in found) and "truncated" in text:
        # The worst row was cut from the table. Judge it by the allowance that the rows in view imply.
        atol = min(row.atol for row in found)
        rtol = min((row.atol / abs(row.pairs[0][1]) for row in found if row.pairs[0][1]), default=0.0)
        relative = _number("Max relative difference: #", text) or 0.0
        # pytest divides by the value obtained, so a huge value shows as a relative difference of 1.
        relative = largest / scale if scale and 0.999 < relative < 1.001 else relative
        yield Comparison(largest, relative, atol, rtol, scale=scale, share=_share(text), precision=precision)


def _unittest(text: str) -> Iterator[Comparison]:
    value = rf"(?:np\.\w+\()?({NUMBER})\)?"
    for got, expected, bound, unit in re.findall(rf"Error: {value} != {value} within ({NUMBER}) (places|delta)", text):
        atol = float(bound) if unit == "delta" else 0.5 * 10 ** -max(-300.0, float(bound))
        pair = _of_pair(float(got), float(expected), atol, ordered=False)
        named = f"assert np.{kind[1]}" if (kind := re.search(r"Error: np\.(\w+)\(", text)) else ""
        yield msgspec.structs.replace(pair, precision=_precision(named, pair.pairs))


def _gtest_near(text: str) -> Iterator[Comparison]:
    for section in _sections(r"^The difference between ", text):
        values = [float(value) for value in re.findall(rf"evaluates to ({NUMBER})", section)]
        if len(values) >= 3:
            pair = _of_pair(values[0], values[1], values[2], ordered=False)
            error = _number(r" is #, wh", section)
            yield msgspec.structs.replace(pair, epsilon=_epsilon("", error or 0.0))


_GTEST_EQUAL = re.compile(
    r"Expected equality of these values:\n +(.+)\n(?: +Which is: (.+)\n)? +(.+)(?:\n +Which is: (.+))?"
)


def _gtest_equal(text: str) -> Iterator[Comparison]:
    """EXPECT_FLOAT_EQ and EXPECT_DOUBLE_EQ allow four units in the last place, and print 8 or 17 digits."""
    for left, left_value, right, right_value in _GTEST_EQUAL.findall(text):
        words = [(left_value or left).strip(), (right_value or right).strip()]
        words = [re.sub(r"(?<=[\d.])f$", "", word) for word in words]
        if not all(re.fullmatch(NUMBER, word) for word in words) or all(word.lstrip("-").isdigit() for word in words):
            continue
        digits = max(len(re.sub(r"[eE].*|\D", "", word).lstrip("0")) for word in words)
        epsilon = SINGLE_EPSILON if digits <= 9 else DOUBLE_EPSILON
        pair = _of_pair(float(words[0]), float(words[1]), rtol=4 * epsilon, ordered=False)
        yield msgspec.structs.replace(pair, epsilon=epsilon, precision="float32" if digits <= 9 else "float64")


def _tensorflow(text: str) -> Iterator[Comparison]:
    """TensorFlow's ExpectClose, and gMock's DoubleNear and FloatNear."""
    pairs = re.findall(rf"\(({NUMBER}) not close to ({NUMBER})\)", text)
    if pairs:
        atol, rtol = (max(_number(f"{name} = #", text) or 0.0, 0.0) for name in ("atol", "rtol"))
        for left, right in pairs:
            pair = _of_pair(float(left), float(right), atol, rtol, ordered=False)
            is_short = all(float(f"{value:.9g}") == value for value in pair.pairs[0])  # doubles get 17 digits
            yield msgspec.structs.replace(pair, precision="float32") if is_short else pair
    near = rf"Expected: is approximately ({NUMBER}) \(absolute error <= ({NUMBER})\)\n +Actual: ({NUMBER})"
    for section in _sections(r"^Expected: is approximately", text):
        if found := re.match(near, section):
            expected, error = float(found[1]), _number(r"which is # from", section)
            yield _of_pair(expected + error if error else float(found[3]), expected, float(found[2]))
