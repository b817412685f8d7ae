import os
import time

import pytest

from stoker.errors import InputError
from stoker.recipe.reading.reader import parse_recipe

A, B, C = ("a" * 64, "b" * 64, "c" * 64)
FIRST_LINE = 7  # of the body


def text_of(body="", name="Tool", version="1.2.3", easyblock="ConfigureMake", toolchain="SYSTEM", about="A tool"):
    return (
        f"easyblock = {easyblock!r}\nname = {name!r}\nversion = {version!r}\nhomepage = 'https://example.org'\n"
        f"description = {about!r}\ntoolchain = {toolchain}\n{body}\n"
    )


def recipe_of(body="", **header):
    return parse_recipe(text_of(body, **header), "/nowhere/Tool.eb")


def error_of(body="", **header):
    with pytest.raises(InputError) as caught:
        recipe_of(body, **header)
    return caught.value


def write(path, body="", **header):
    """The file is dated a minute back, as the index keeps nothing that was changed just now."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text_of(body, **header))
    for made in (path, path.parent):
        os.utime(made, (time.time() - 60,) * 2)
    return path
