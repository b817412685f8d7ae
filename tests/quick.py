"""The quick tier, `pytest --quick`: the tests that start no program, and a few marked ones that need only bash.

A test is left out at the moment that it would start a program, so no list has to be kept.
"""

import sys

import pytest

STARTS = {"subprocess.Popen", "os.system", "os.posix_spawn", "os.fork", "os.exec"}
FIXTURES_THAT_START = {"stoker", "slurm", "eb", "stoker_eb", "checkout"}
REASON = "not in the quick tier: it starts a program"


class Guard:
    def __init__(self):
        self.is_on = self.has_fired = False

    def __call__(self, event, _arguments):
        if self.is_on and event in STARTS:
            self.has_fired = True
            pytest.skip(REASON)

    def pytest_collection_modifyitems(self, config, items):
        """What is sure to start one is not even set up."""
        left_out = {item for item in items if FIXTURES_THAT_START.intersection(item.fixturenames)}
        left_out |= {item for item in items if item.get_closest_marker("thorough")}
        config.hook.pytest_deselected(items=list(left_out))
        items[:] = [item for item in items if item not in left_out]

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item):
        self.is_on, self.has_fired = not item.get_closest_marker("quick"), False
        try:
            return (yield)
        finally:
            self.is_on = False

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self):
        try:
            return (yield)
        finally:
            if self.has_fired:  # the code under test may have caught the skip
                pytest.skip(REASON)


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="only the tests that start no program, with fewer examples")


def pytest_configure(config):
    if config.getoption("quick"):
        config.pluginmanager.register(guard := Guard())
        sys.addaudithook(guard)
