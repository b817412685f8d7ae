"""Test a builder without a machine: its actions for a recipe, or their transcript against a snapshot."""

from stoker.testing.dry_build import DryBuild
from stoker.testing.snapshots import assert_snapshot, transcript

__all__ = ["DryBuild", "assert_snapshot", "transcript"]
