"""Test a builder without a machine: its actions for a recipe, or their transcript against a snapshot."""

from stoker.testing.snapshots import assert_snapshot, transcript
from stoker.testing.trace import Trace

__all__ = ["Trace", "assert_snapshot", "transcript"]
