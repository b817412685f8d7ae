"""`python -m unittest`, with only the tests that are ordered."""

import os
import sys
import unittest
from collections.abc import Iterator
from typing import Any

from .orders import VARIABLE, AgentOrders


def _tests_in(suite: Any) -> "Iterator[unittest.TestCase]":
    if isinstance(suite, unittest.TestSuite):
        for each in suite:
            yield from _tests_in(each)
    else:
        yield suite


def main() -> None:
    orders = AgentOrders(os.environ[VARIABLE])
    orders.withdraw(os.environ)

    class Program(unittest.TestProgram):
        test: Any

        def runTests(self) -> None:
            tests = list(_tests_in(self.test))
            chosen = set(orders.share("unittest", [test.id() for test in tests]))
            tests.sort(key=lambda test: orders.first.get(test.id(), len(orders.first)))
            self.test = unittest.TestSuite(test for test in tests if test.id() in chosen)
            if chosen or not tests:
                super().runTests()

    Program(module=None, argv=["python -m unittest", *sys.argv[1:]])


if __name__ == "__main__":
    main()
