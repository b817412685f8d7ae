"""The part of Python that recipes are written in, followed without `exec`."""
