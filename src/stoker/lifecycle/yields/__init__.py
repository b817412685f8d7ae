"""Find a builder's forgotten `yield` and `yield from`, which would otherwise drop a step in silence.

The source is read, not run, so that a branch which this build doesn't take is checked too.
"""
