"""Builders as their authors write them: with names of their own, and with mistakes."""

from pathlib import Path

import pytest

from stoker.builders import CMakeMake, CMakeNinja, ConfigureMake, Parameter, StokerError, exists
from stoker.lifecycle import registry
from tests.builders.dry import trace


@pytest.fixture
def commands(monkeypatch):
    def commands(kind, **parameters):
        monkeypatch.setattr(registry, "builder_class", lambda name: kind)
        return trace(f"EB_{kind.__name__}", **parameters).commands()

    return commands


@pytest.mark.parametrize("name", ["srcdir", "generator", "arch", "settings", "run_step"])
def test_an_attribute_that_would_change_a_base_in_silence_is_refused(commands, name):
    with pytest.raises(TypeError, match=f"Ours.{name} hides"):
        type("Ours", (CMakeMake,), {name: lambda self: "own"})

    class Setting(CMakeMake):
        def unpack(self):
            setattr(self, name, "own")
            yield from super().unpack()

    with pytest.raises((AttributeError, StokerError), match=f"self.{name} would hide"):
        commands(Setting)


def test_a_constant_is_another_default(commands):
    class Constant(ConfigureMake):
        build_cmd = "gmake"

    assert commands(Constant)[1] == "gmake"


class WithOptions(ConfigureMake):
    def configure_options(self):
        return {"--enable-shared": True}

    def build_options(self):
        return {"CC": "gcc"}

    def install_options(self):
        return {"PREFIX": "/ours"}


def test_options_give_way_to_those_in_the_recipes_commands(commands):
    given = {"configure_cmd": "./c --disable-shared", "build_cmd": "make CC=icc", "install_cmd": "make PREFIX=/a"}
    assert not {"--enable-shared", "CC=gcc", "PREFIX=/ours"} & set(" ".join(commands(WithOptions, **given)).split())


def test_options_give_way_in_each_item_of_a_list(commands):
    found = commands(WithOptions, buildopts=["CC=icc", "", ""], prebuildopts=["", "", "CC=cc "])
    assert found[1::3] == ["make CC=icc", "make CC=gcc", "CC=cc make CC=cc"]


def test_no_options_are_dropped_with_another_cmake_or_with_ninja(commands):
    class Ninja(CMakeNinja):
        def definitions(self):
            return {"A": True, "B": True}

        def build_options(self):
            return ["docs"]

    assert commands(Ninja, configure_cmd="cmake3 -D B=0 ..")[:2] == ["cmake3 -D B=0 .. -DA=ON", "ninja -v docs"]


def test_a_path_as_a_parameter(commands):
    class WithPath(ConfigureMake):
        data = Parameter[Path](Path("share"))

        def build(self):
            yield self.run("ls", ["-l", self.data / "x"])

    assert [commands(WithPath)[1], commands(WithPath, data="%(name)s")[1]] == ["ls -l share/x", "ls -l demo/x"]
    with pytest.raises(StokerError, match="data must be a path"):
        commands(WithPath, data=3)


@pytest.mark.parametrize(
    ("members", "cause"),
    [
        ({"start_dir": Parameter[str]("")}, "hides what a base has"),
        ({"size": Parameter[int]("many")}, "default of size must be a whole number"),
    ],
)
def test_a_wrong_declaration(members, cause):
    with pytest.raises((TypeError, RuntimeError)) as raised:  # Python 3.11 wraps it
        type("Wrong", (ConfigureMake,), members)
    assert cause in str(raised.value.__cause__ or raised.value)


@pytest.mark.parametrize(
    ("members", "cause"),
    [
        ({"build_options": lambda self: self.option("buildotps")}, "no parameter\n.*did you mean 'buildopts'"),
        ({"sanity_paths": lambda self: {"files": ["a"], "dirs": []}}, "a list of files and a list of folders"),
        ({"sanity_paths": lambda self: ("bin/a", [])}, "a list of files and a list of folders"),
        ({"build_options": lambda self: [exists(self.start_dir)]}, "can't be a word of a command"),
        ({"build_options": lambda self: None}, "gives None for its options"),
        ({"build_options": lambda self: [self.dependency("zlib").root]}, r"test_authors.py:\d+: .* AttributeError"),
        ({"sanity_commands": lambda self: self.install_dir + "a"}, r"test_authors.py:\d+: .* TypeError"),
    ],
)
def test_a_wrong_answer(commands, members, cause):
    with pytest.raises(StokerError, match=cause):
        commands(type("Wrong", (ConfigureMake,), members))
