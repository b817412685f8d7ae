"""A site's own builders, found through their entry points and really run."""

import os
import re
from pathlib import Path

import pytest

MAKEFILE = "all:\n\techo '#!/bin/sh' > ours\ninstall:\n\tinstall -D ours $(PREFIX)/bin/ours\n"
FILES = {"Makefile": MAKEFILE, "config.in": "home = @HOME@\n"}

# As the manual of release 0.1.0 has it, with the shapes that it mentions.
OF_FIRST_RELEASE = """
from stoker.actions import Copy, Substitute
from stoker.builders.generic.configure_make import ConfigureMake
from stoker.builders.shapes import TEXT, list_of, pair, text

class Ours(ConfigureMake):
    parameters = {"config_file": "config.in", "renames": []}
    shapes = {"config_file": TEXT, "renames": (list_of(pair(text, text)), "a list of (old, new)")}

    def configure(self):
        yield Substitute(self.start_dir / self.option("config_file"), (("@HOME@", str(self.install_dir)),))

    def install_options(self):
        return super().install_options() + [f"PREFIX={self.install_dir}"]

    def post_install(self):
        yield Copy(self.start_dir / self.option("config_file"), self.install_dir / "etc/config")

    def sanity_paths(self):
        return ["bin/ours", "etc/config"], []
"""


def in_the_manual():
    manual = (Path(__file__).parents[2] / "docs/builders.md").read_text()
    return next(code for code in re.findall(r"(?s)```python\n(.*?)```", manual) if "class Ours" in code)


def with_builder(site, code):
    folder = site.root / "plugin"
    (folder / "ours-1.dist-info").mkdir(parents=True)
    (folder / "ours-1.dist-info/METADATA").write_text("Metadata-Version: 2.1\nName: ours\nVersion: 1\n")
    (folder / "ours-1.dist-info/entry_points.txt").write_text("[stoker.builders]\nEB_Ours = ours:Ours\n")
    (folder / "ours.py").write_text(code)
    return {**os.environ, "PYTHONPATH": str(folder)}


@pytest.mark.parametrize("code", [in_the_manual(), OF_FIRST_RELEASE], ids=["today", "0.1.0"])
def test_the_builder_in_the_manual_works(site, code):
    env = with_builder(site, code)
    done = site.build(site.recipe("Ours", easyblock=None, files=FILES, config_file=["a"]), env=env, status=2)
    assert "config_file must be text, not ['a']" in done.output
    site.build(site.recipe("Ours", easyblock=None, files=FILES), env=env)
    assert (site.installed("Ours") / "etc/config").read_text() == f"home = {site.installed('Ours')}\n"


def test_a_shape_is_enforced(site):
    recipe = site.recipe("Ours", easyblock=None, files=FILES, renames=["a"])
    done = site.stoker("plan", recipe, env=with_builder(site, OF_FIRST_RELEASE))
    assert (done.returncode, "renames must be a list of (old, new)" in done.output) == (2, True)


def test_a_broken_builder_is_named(site):
    done = site.build(site.recipe("Ours", easyblock=None), env=with_builder(site, "import not_there\n"), status=1)
    assert "the builder EB_Ours can't be loaded" in done.output
    assert "Traceback" not in done.output


def test_a_forgotten_yield_stops_the_plan(site):
    env = with_builder(site, OF_FIRST_RELEASE.replace("yield Copy", "Copy"))
    done = site.build(site.recipe("Ours", easyblock=None, files=FILES), env=env, status=1)
    assert "ours.py:17: the builder's `Copy(...)` does nothing without `yield`" in done.output
    assert not site.installed("Ours").exists()


def test_a_dry_run_and_a_build_see_the_same_values(site):
    code = """
from stoker.builders import Builder, Write

class Ours(Builder):
    parameters = {"values": None}

    def install(self):
        yield Write(self.install_dir / "seen", repr(self.option("values")))

    def sanity_paths(self):
        return ["seen"], []
"""
    values = [("a", ["b", ("c",)]), {"d": (), "e": 2.0}]
    env, recipe = with_builder(site, code), site.recipe("Ours", easyblock=None, values=values)
    assert repr(values) in site.build(recipe, "--dry-run", env=env).output
    site.build(recipe, env=env)
    assert (site.installed("Ours") / "seen").read_text() == repr(values)
