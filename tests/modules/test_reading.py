import contextlib
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stoker.errors import InputError, StokerError
from stoker.modules import lmod
from stoker.modules.calls import CodeError
from stoker.modules.model import AddPath, Module, SetVariable
from stoker.modules.parse import parse, read_module_file
from stoker.modules.render import render
from stoker.modules.session import Session
from tests.modules.texts import one_line_texts, texts
from tests.modules.tools import install, needs_lmod

LUA = """help([==[
setenv("NOT", "this")
]==])
whatis([==[Description: a tool]==])
local root = "/apps/My-Tool/1"
conflict("My-Tool")
if convertToCanonical(LmodVersion()) >= convertToCanonical("8.2.8") then
    extensions("x/1,y/2")
end
depends_on("GCC/12")
if not ( isloaded("zlib/1") ) then
    load("zlib/1")
end
if mode() == "unload" or isloaded("Python") then
    depends_on("Python")
else
    depends_on("Python/3")
end
prepend_path("PATH", pathJoin(root, "bin"))
append_path("LUA_PATH", pathJoin(root, "?.lua"), ";")
setenv("EBROOTMYMINTOOL", root)
setenv("DATA", root .. "/data")
--[[ setenv("NOT", "this") ]]
if mode() == "load" then
io.stderr:write([==[hello]==])
end
set_alias("t", 'tool \\"x\\"')
-- the end
"""
TCL = """#%Module
proc ModulesHelp { } {
    puts stderr {
setenv NOT {this}
    }
}
module-whatis {Description: a tool}
set root /apps/My-Tool/1
conflict My-Tool
extensions x/1,y/2
depends-on GCC/12
if { ![ is-loaded zlib/1 ] } {
    module load zlib/1
}
if { [ module-info mode remove ] || [ is-loaded Python ] } {
    depends-on Python
} else {
    depends-on Python/3
}
prepend-path\tPATH\t\t$root/bin
append-path -d ";"\tLUA_PATH\t\t${root}/?.lua
setenv\tEBROOTMYMINTOOL\t\t"$root"
setenv\tDATA\t\t[file join $root data]
if { [ module-info mode load ] } {
puts stderr "hello \\$x
"
}
set-alias\tt\t\t"tool \\"x\\""
# the end
"""
ROOT = "/apps/My-Tool/1"
MEANING = Module(
    name="My-Tool/1",
    root=ROOT,
    loads=("GCC/12", "zlib/1", "Python/3"),
    changes=(
        AddPath("PATH", f"{ROOT}/bin"),
        AddPath("LUA_PATH", f"{ROOT}/?.lua", True, ";"),
        SetVariable("EBROOTMYMINTOOL", ROOT),
        SetVariable("DATA", f"{ROOT}/data"),
    ),
    aliases={"t": 'tool "x"'},
    conflict="My-Tool",
    description="a tool",
    whatis=("Description: a tool",),
    extensions=(("x", "1"), ("y", "2")),
)


@pytest.fixture
def no_tool(monkeypatch):
    monkeypatch.setattr(lmod, "find_tool", lambda: None)


@pytest.mark.parametrize(("file", "text"), [("1.lua", LUA), ("1", TCL)], ids=["Lua", "Tcl"])
@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-8", "\r")])
def test_generated_files_need_no_module_tool(tmp_path, no_tool, file, text, encoding, newline):
    (tmp_path / file).write_text(text, encoding=encoding, newline=newline)
    assert read_module_file(tmp_path / file, "My-Tool/1") == MEANING


@pytest.mark.parametrize("syntax", ["Lua", "Tcl"])
@given(value=one_line_texts, description=texts)
def test_own_files_are_read_back(syntax, value, description):
    if syntax == "Tcl":  # other text is handed to the shell by a command
        value = re.sub("[^ -}]", "", value) + "."
    changes = (SetVariable("EBROOTA", "/r"), SetVariable("V", value), AddPath("P", "/r/bin"))
    module = Module(name="a/1", root="/r", loads=("b/1",), changes=changes, description=description)
    read = parse(render(module, syntax), "a/1", syntax)
    assert (read.root, read.loads, read.changes, read.description) == ("/r", ("b/1",), changes, description.strip())


@pytest.mark.parametrize("text", [LUA, TCL], ids=["Lua", "Tcl"])
@given(data=st.data())
def test_a_mangled_file_is_read_or_left_to_a_tool(text, data):
    start = data.draw(st.integers(0, len(text)))
    mangled = text[:start] + data.draw(texts) + text[start + data.draw(st.integers(0, 30)) :]
    with contextlib.suppress(CodeError):
        assert parse(mangled, "a/1", "Lua" if text is LUA else "Tcl").name == "a/1"


@pytest.mark.parametrize(
    ("text", "syntax"),
    [
        ("x = " + "(" * 9999, "Lua"),
        ("x = " + "not " * 9999, "Lua"),
        ("if {[module-info mode load]} {" * 999 + "}" * 999, "Tcl"),
        ("set x " + "[list " * 9999, "Tcl"),
        ("if {" + "!(" * 9999 + "} {}", "Tcl"),
        ('x = "ab"' + " x = x .. x" * 99, "Lua"),
    ],
    ids=["brackets", "not", "if", "substitution", "expression", "size"],
)
def test_deep_nesting_is_left_to_a_tool(text, syntax):
    with pytest.raises(CodeError):
        parse(text, "a/1", syntax)


def test_code_without_a_module_tool_names_its_line(tmp_path, no_tool):
    (tmp_path / "1.lua").write_text('setenv("A", "b")\n\nfor i = 1, 2 do end\n')
    with pytest.raises(InputError, match=r"1\.lua:3: reading this needs a module tool"):
        read_module_file(tmp_path / "1.lua", "a/1")


def test_other_files_are_refused(tmp_path):
    (tmp_path / "README").write_text("hello\n")
    with pytest.raises(InputError, match="not a module file"):
        read_module_file(tmp_path / "README", "a/README")


@needs_lmod
def test_lmod_is_asked_about_code(tmp_path):
    install(
        tmp_path, Module(name="dep/1", root="/d", changes=(SetVariable("EBROOTDEP", "/d"), AddPath("PATH", "/d/bin")))
    )
    footer = 'for _, x in ipairs({"p", "q"}) do append_path("LIST", pathJoin(os.getenv("EBROOTDEP"), x), ";") end'
    changes = (
        SetVariable("EBROOTA", "/r"),
        AddPath("PATH", "/r/bin"),
        AddPath("CPATH", "/r/1"),
        AddPath("CPATH", "/r/2"),
    )
    written = Module(name="a/1", root="/r", loads=("dep/1",), changes=changes, aliases={"x": "y z"}, lua_footer=footer)
    module = read_module_file(install(tmp_path, written), "a/1")
    session = Session({"PATH": "/mine", "CPATH": "/mine", "LIST": "mine", "EBROOTDEP": "/other"}, {}.__getitem__)
    session.loaded["dep/1"] = Module(name="dep/1", root="/other")
    session.add(module)
    assert (module.root, module.loads, session.aliases) == ("/r", ("dep/1",), {"x": "y z"})
    assert session.env == {
        "PATH": "/r/bin:/mine",
        "CPATH": "/r/2:/r/1:/mine",
        "LIST": "mine;/other/p;/other/q",
        "EBROOTA": "/r",
        "EBROOTDEP": "/other",
    }


@needs_lmod
def test_an_external_module_includes_what_it_loads(tmp_path, monkeypatch):
    install(tmp_path, Module(name="base/1", root="/b", changes=(AddPath("PATH", "/b/bin"),)), "Tcl")
    install(tmp_path, Module(name="mpi/8", root="/m", loads=("base/1",), changes=(SetVariable("MPI_DIR", "/m"),)))
    monkeypatch.setenv("MODULEPATH", str(tmp_path))
    monkeypatch.setenv("MPI_DIR", "/m")
    assert lmod.external_module("mpi").changes == (SetVariable("MPI_DIR", "/m"), AddPath("PATH", "/b/bin"))
    with pytest.raises(StokerError, match=r"can't load the module mpi/9.*unknown"):
        lmod.external_module("mpi/9")


@needs_lmod
def test_an_external_module_can_unset_a_variable(tmp_path, monkeypatch):
    install(tmp_path, Module(name="mpi/8", root="/m", lua_footer='unsetenv("OLD_MPI") setenv("NEW_MPI", "8")'))
    monkeypatch.setenv("MODULEPATH", str(tmp_path))
    session = Session({"OLD_MPI": "7"}, lmod.external_module)
    session.load(["mpi/8"])
    assert session.env == {"NEW_MPI": "8"}
