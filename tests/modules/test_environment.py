import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stoker.errors import InputError
from stoker.modules import modulerc
from stoker.modules.environment import apply, load_order
from stoker.modules.model import AddPath, Module, SetVariable
from stoker.modules.parse import read_module_file
from stoker.modules.session import Session
from tests.modules.tools import each_tool, install, loaded, needs_lmod, shell


def catalogue(**loads):
    return {
        name: Module(name=name, root="", **({"alias_of": needs[1:]} if needs[:1] == "=" else {"loads": tuple(needs)}))
        for name, needs in loads.items()
    }.__getitem__


def test_dependencies_come_first_and_once():
    lookup = catalogue(a="bcx", b="d", c="d", d="", x="=c")
    assert [module.name for module in load_order(["a", "b"], lookup)] == ["d", "b", "c", "a"]


def test_a_cycle_is_named():
    with pytest.raises(InputError, match="b → c → b"):
        load_order(["a"], catalogue(a="b", b="c", c="=b"))


@needs_lmod
@settings(max_examples=8)
@given(
    steps=st.lists(
        st.tuples(st.sampled_from("PQRS"), st.sampled_from(["/a", "/b", "/c", "/r/d"]), st.booleans()), min_size=12
    )
)
def test_paths_come_out_as_with_lmod(tmp_path_factory, steps):
    folder = tmp_path_factory.mktemp("modules")
    changes = tuple(AddPath(*step, separator=";" if step[0] == "S" else ":") for step in steps)
    module = Module(name="a/1", root="/r", changes=changes)
    install(folder, module)
    env = {"P": "/x:/a", "S": "/y"}
    real = loaded("Lmod", folder, "a/1", **env)
    apply(module, env)
    assert {name: real[name] for name in env} == env


@needs_lmod
@pytest.mark.parametrize("names", ["a b", "b a", "b c a", "c b base"])
def test_a_dependency_that_is_named_later_comes_first_as_with_lmod(tmp_path, names):
    needs = {"base": (), "a": ("base/1",), "b": ("base/1", "a/1"), "c": ("base/1",)}
    modules = {
        f"{name}/1": Module(name=f"{name}/1", root="/r", loads=loads, changes=(AddPath("P", f"/{name}"),))
        for name, loads in needs.items()
    }
    for module in modules.values():
        install(tmp_path, module)
    session = Session({}, modules.__getitem__)
    session.load(f"{name}/1" for name in names.split())
    assert session.env["P"] == loaded("Lmod", tmp_path, "; module load ".join(names.split()))["P"]


@each_tool
def test_dependencies_conflicts_and_footers(tmp_path, tool, syntax):
    install(tmp_path, Module(name="dep/1", root="/d", changes=(AddPath("P", "/d/bin"),)), syntax)
    module = Module(
        name="a/1",
        root="/r",
        loads=("dep/1",),
        conflict="a",
        changes=(AddPath("P", "/r/bin"), AddPath("L", "/r/?.lua", separator=";")),
        extensions=(("x", "1"), ("bare", "")),
        unload_message="bye",
        lua_footer='setenv("F", root)',
        tcl_footer="setenv F $root",
    )
    install(tmp_path, module, syntax)
    done = shell(tool, tmp_path, 'module load a/1; echo "$P $L $F"; module unload a/1; echo "[$P]"', L="/old")
    assert done.stdout == b"/r/bin:/d/bin /r/?.lua;/old /r\n[]\n"
    assert b"bye" in done.stderr


@each_tool
def test_a_module_can_reload_its_dependencies_and_swap_with_another_version(tmp_path, tool, syntax):
    install(tmp_path / "more", Module(name="dep/1", root="/d", changes=(AddPath("P", "/d"),)), syntax)
    install(tmp_path, Module(name="a/1", root="/1", changes=(AddPath("P", "/1"),)), syntax)
    changes = (AddPath("MODULEPATH", str(tmp_path / "more")), AddPath("P", "/2"), SetVariable("V", "new", push=True))
    module = Module(name="a/2", root="/2", loads=("dep/1",), reloads=True, swaps=True, changes=changes)
    read = read_module_file(install(tmp_path, module, syntax), "a/2")
    assert (read.reloads, read.changes) == (True, changes)
    script = 'module load a/2; echo $P $V; module unload a/2; echo $V; module use "$PWD/more"'
    script += "; module load dep/1 a/1; P=/mine:$P; module load a/2; echo $P"
    restored = "new" if (tool, syntax) == ("Lmod", "Tcl") else "old"  # Lmod's Tcl sets it before it is pushed
    assert shell(tool, tmp_path, script, V="old").stdout.decode().splitlines() == ["/2:/d new", restored, "/2:/d:/mine"]


@each_tool
def test_module_tools_follow_aliases_and_the_default(tmp_path, tool, syntax):
    for version in ("11.2", "17.0.1", "21.3"):
        install(tmp_path, Module(name=f"Java/{version}", root="/r", changes=(SetVariable("V", version),)), syntax)
    text = modulerc.with_alias("", "Java/lts", "Java/11.2", syntax)
    text = modulerc.with_default(text, "Java/11.2", syntax)
    text = modulerc.with_alias(text, "Java/lts", "Java/17.0.1", syntax)
    (tmp_path / "Java" / modulerc.modulerc_name(syntax)).write_text(text)
    assert [loaded(tool, tmp_path, name)["V"] for name in ("Java/lts", "Java")] == ["17.0.1", "11.2"]
    assert modulerc.read_aliases(tmp_path, "Java") == {"Java/lts": "Java/17.0.1", "Java/default": "Java/11.2"}


@pytest.mark.parametrize(
    ("syntax", "own"),
    [
        ("Lua", '-- ours\nhide_version("J/9")\n  module_version( \'J/8.1\' , "8" ) -- keep\n'),
        ("Tcl", "#%Module\n# module-version J/0 17\nmodule-version  J/8.1\t8\n"),
    ],
)
def test_editing_an_alias_leaves_other_lines_alone(syntax, own):
    text = modulerc.with_alias(modulerc.with_alias(own, "J/17", "J/17.1", syntax), "J/17", "J/17.2", syntax)
    assert text == own + modulerc.render_alias("J/17", "J/17.2", syntax) + "\n"
    assert modulerc.aliases_in(text, "J", syntax) == {"J/8": "J/8.1", "J/17": "J/17.2"}
    assert modulerc.without_alias(text, "J/17", syntax) == own
    assert modulerc.without_target(text, "J/17.2", syntax) == own


def test_one_of_several_aliases_on_a_line_is_removed():
    text = "#%Module\nmodule-version J/8.1 8 default\n"
    assert modulerc.without_alias(text, "J/8", "Tcl") == "#%Module\nmodule-version J/8.1 default\n"
    assert modulerc.without_target(text, "J/8.1", "Tcl") == ""


def test_defaults_as_easybuild_marks_them(tmp_path):
    (tmp_path / "A").mkdir()
    (tmp_path / "A/.version").write_text("#%Module\nset ModulesVersion 1.0\n")
    assert modulerc.read_aliases(tmp_path, "A") == {"A/default": "A/1.0"}
    (tmp_path / "A/default").symlink_to("2.0.lua")
    assert modulerc.read_aliases(tmp_path, "A") == {"A/default": "A/2.0"}
