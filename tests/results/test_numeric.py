import math
import unittest

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stoker.results.numeric import judge_numeric, round_up

NAN, INF = math.nan, math.inf
RAMP = np.linspace(1, 3, 2000)
NOISE = 1 + np.array([1, -1.2, 0.7, 0.9, -0.8]) * 1e-3
CASES = {
    "matching NaNs": ([NAN, 0.031316, 2.0], [NAN, 0.0313, 2.0], 1e-5, 1e-5, "tolerance"),
    "last digits": (RAMP * (1 + 4e-7), RAMP, 1e-7, 0, "tolerance"),
    "large values": (RAMP * 1e20 * (1 + 3e-6), RAMP * 1e20, 1e-6, 0, "tolerance"),
    "tiny values": (RAMP * 1e-20 * (1 + 3e-6), RAMP * 1e-20, 1e-6, 0, "tolerance"),
    "nearly zero": ([1.0, 2.4e-16], [1.0, 0.0], 1e-7, 0, "tolerance"),
    "nearly zero in single": (np.float32([1, -8.7e-8]), np.float32([1, 0]), 1e-7, 0, "tolerance"),
    "half precision": (np.float16([1.003, 2]), np.float16([1, 2]), 1e-3, 0, "tolerance"),
    "mixed sizes": ([1000.02, 2e-5], [1000.0, 0.0], 1e-5, 1e-5, "tolerance"),
    "a NaN too many": ([1.0, NAN], [1.0, 2.0], 1e-5, 0, "nan-mismatch"),
    "a NaN too few": ([1.0, 2.0], [1.0, NAN], 1e-5, 0, "nan-mismatch"),
    "uninitialised": ([1.0, 7e31], [1.0, 2.0], 1e-5, 0, "garbage"),
    "uninitialised for zero": ([1.0, 7e31], [1.0, 0.0], 1e-5, 1e-8, "garbage"),
    "overflow": ([1.0, INF], [1.0, 2.0], 1e-5, 0, "garbage"),
    "sign": (-RAMP, RAMP, 1e-5, 1e-5, "wrong"),
    "one per cent": (RAMP * 1.01, RAMP, 1e-6, 0, "wrong"),
    "tiny and doubled": (RAMP * 2e-20, RAMP * 1e-20, 1e-6, 0, "wrong"),
    "huge and doubled": (RAMP * 2e30, RAMP * 1e30, 1e-6, 0, "wrong"),
    "all zero": (RAMP * 0, RAMP, 1e-6, 0, "wrong"),
    "a loose bound": (RAMP * 1.3, RAMP, 0.1, 0, "wrong"),
    "lost precision": (RAMP * (1 + 1e-6), RAMP, 1e-13, 0, "wrong"),
    "a small element beside a large one": ([1e7, 6.0], [1e7, 1.0], 1e-5, 1e-5, "wrong"),
    "not zero": ([1.0, 0.3], [1.0, 0.0], 1e-5, 1e-8, "wrong"),
    "not zero, beside rounding": ([1.0000003, 0.3], [1.0, 0.0], 1e-7, 0, "wrong"),
    "n for n - 1": (RAMP * 200 / 199, RAMP, 1e-3, 0, "wrong"),
    "n for n - 1, of many": (RAMP * 5000 / 4999, RAMP, 1e-4, 0, "wrong"),
    "n for n - 1 in single": (np.float32(RAMP[::400] * 500 / 499), np.float32(RAMP[::400]), 1e-3, 0, "wrong"),
    "uneven in double": (RAMP[::400] * NOISE, RAMP[::400], 5e-4, 0, "wrong"),
    "uneven in single": (np.float32(RAMP[::400] * NOISE), np.float32(RAMP[::400]), 5e-4, 0, "tolerance"),
    "shape": ([1.0, 2.0, 3.0], [1.0, 2.0], 1e-5, 0, "wrong"),
}


def with_numpy(got, expected, rtol, atol):
    np.testing.assert_allclose(got, expected, rtol=rtol, atol=atol)


def with_approx(got, expected, rtol, atol):
    assert np.asarray(got) == pytest.approx(np.asarray(expected), rel=rtol, abs=atol, nan_ok=True)


def verdict_on(check, *arguments, **options):
    with pytest.raises(AssertionError) as raised:
        check(*arguments, **options)
    return judge_numeric(f"AssertionError: {raised.value}")


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize("check", [with_numpy, with_approx])
@pytest.mark.parametrize("case", CASES)
@pytest.mark.thorough
def test_real_comparisons(case, check):
    *arguments, expected = CASES[case]
    found = verdict_on(check, *arguments)
    assert (found.verdict, found.bound is not None) == (expected, expected == "tolerance")


@pytest.mark.parametrize("case", [name for name, case in CASES.items() if case[-1] == "tolerance"])
def test_the_proposed_bound_mends_the_test(case):
    got, expected, rtol, atol, _ = CASES[case]
    bound = verdict_on(with_numpy, got, expected, rtol, atol).bound
    with_numpy(got, expected, **{"rtol": rtol, "atol": atol, bound.parameter: bound.proposed})


def scalar_within(got, expected, rel):
    assert got == pytest.approx(expected, rel=rel)


def scalar(got, expected):
    assert got == pytest.approx(expected)


@pytest.mark.parametrize(
    ("check", "got", "expected", "verdict"),
    [
        (scalar, 1.000003, 1.0, "tolerance"),
        (lambda got, expected: scalar_within(got, expected, 1e-3), 200 / 199, 1.0, "wrong"),
        (lambda got, expected: scalar_within(got, expected, 1e-4), math.pi, 3.142, "tolerance"),
        (lambda got, expected: scalar_within(got, expected, 1e-4), float(np.float32(1.0003)), 1.0, "tolerance"),
        (lambda got, expected: unittest.TestCase().assertAlmostEqual(got, expected, 2), 2.5 * 200 / 199, 2.5, "wrong"),
        (scalar, 1.5, 1.0, "wrong"),
        (scalar, NAN, 1.0, "nan-mismatch"),
        (scalar, [1.0, 2.000005], [1.0, 2.0], "tolerance"),
        (scalar, {"a": 1e40}, {"a": 2.0}, "garbage"),
        (np.testing.assert_array_almost_equal, [1.000003], [1.0], "tolerance"),
        (np.testing.assert_almost_equal, 1.0000003, 1.0, "tolerance"),
        (np.testing.assert_array_equal, [0.1 + 0.2], [0.3], "tolerance"),
        (np.testing.assert_array_equal, [10**17 + 1], [10**17], "wrong"),
        (unittest.TestCase().assertAlmostEqual, 3.0, 4.0, "wrong"),
    ],
)
def test_other_assertions(check, got, expected, verdict):
    assert verdict_on(check, got, expected).verdict == verdict


@pytest.mark.parametrize(
    ("share", "absolute", "relative", "verdict"),
    [
        ("2 / 4096", "2.1e-05", "0.31", "tolerance"),
        ("4096 / 4096", "2.1e-05", "1.0", "wrong"),
        ("1 / 8", "nan", "nan", "nan-mismatch"),
        ("1 / 8", "inf", "inf", "garbage"),
        ("1 / 8", "0.4", "0.2", "wrong"),
    ],
)
def test_torch(share, absolute, relative, verdict):
    text = f"""AssertionError: Tensor-likes are not close!

Mismatched elements: {share} (1%)
Greatest absolute difference: {absolute} at index (1, 2) (up to 1e-05 allowed)
Greatest relative difference: {relative} at index (0, 5) (up to 1.3e-06 allowed)"""
    assert judge_numeric(text).verdict == verdict


def test_an_old_numpy_leaves_zeros_out_of_its_relative_error():
    text = """Not equal to tolerance rtol=1e-07, atol=0

Mismatched elements: 2 / 2 (100%)
Max absolute difference: 5.
Max relative difference: 3.e-07
 x: array([1., 5.])
 y: array([1., 0.])"""
    indented = "\n".join(f"E{' ' * 11}{line}" for line in text.split("\n"))  # as pytest shows it from a nested block
    assert judge_numeric(text).verdict == judge_numeric(indented).verdict == "wrong"


def test_other_failures_get_no_verdict():
    assert judge_numeric("AssertionError: assert 'nan' == 'inf'") is None


@given(st.floats(1e-300, 1e300))
def test_rounding_up_never_tightens(value):
    assert value * (1 - 1e-9) <= round_up(value) <= 2.5 * value
