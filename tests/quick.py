"""The quick tier, `pytest --quick`: the tests that start no program, and a few marked ones that need only bash.

A test is left out at the moment that it would start a program, so no list has to be kept.
"""

import sys

import pytest

STARTS = {"subprocess.Popen", "os.system", "os.posix_spawn", "os.fork", "os.exec"}
_is_guarding = False


def _guard(event, _arguments):
    if _is_guarding and event in STARTS:
        pytest.skip("not in the quick tier: it starts a program")


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="only the tests that start no program")


def pytest_configure(config):
    if config.getoption("quick"):
        sys.addaudithook(_guard)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    global _is_guarding
    _is_guarding = not item.get_closest_marker("quick")
    try:
        return (yield)
    finally:
        _is_guarding = False
