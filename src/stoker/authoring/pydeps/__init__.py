"""Work out the `exts_list` that a Python package needs."""
