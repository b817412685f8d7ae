"""What a footer does in a `Session` is what it does in Lmod."""

import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stoker.errors import InputError, StokerError
from stoker.modules import lmod
from stoker.modules.model import AddPath, Module, SetVariable
from stoker.modules.parse import read_module_file
from stoker.modules.session import Session
from tests.modules.texts import texts
from tests.modules.tools import install, loaded, needs_lmod

START = {"PATH": "/usr/bin:/bin", "GONE": "x", "LIST": "/a:/b:/c", "SITE": "here", "CODE": "?.lua"}
WATCHED = ("A", "B", "C", "D", "GONE", "LIST", "CODE", "EXTRA")

FOLLOWED = {
    "Lua": """
        prepend_path("CODE", pathJoin(root, "share", "5.4", "?", "init.lua"), ";")
        append_path{"CODE", "/last", delim=";"}
        local dep = os.getenv("EBROOTDEP")
        local absent = os.getenv("ABSENT")
        if dep ~= nil and not absent then
            local dep = pathJoin(dep, "lib/", "", "x.so")
            setenv("A", dep)
        elseif absent .. "x" == "x" then setenv("A", "wrong") end
        setenv("B", dep .. (absent or "-") .. os.getenv "SITE" .. 1 .. myModuleVersion())
        if isloaded("dep") and isDir("/usr") and not isFile("/usr") then pushenv("C", "3") end
        unsetenv("GONE"); remove_path("LIST", "/b")
        conflict("other") depends_on("extra/1") try_load("nowhere/1")
        execute {cmd='export D="$(echo $C from the shell)"', modeA={"load"}}
        execute {cmd="export D=wrong", modeA={"unload"}}
    """,
    "Tcl": """
        prepend-path -delim ";" "CODE" "$root/share/5.4/?/init.lua"
        append-path --delim=: LIST [file join $root lib]
        if {[info exists ::env(ABSENT)] && $::env(ABSENT) eq "x"} then {
            setenv A wrong
        } elseif {($::env(SITE) == "here" || 0) && ![file isfile /usr]} { setenv A "${root}/$env(SITE)" }
        set name [module-info name]; setenv B $name
        unsetenv GONE
        remove-path LIST /b
        conflict other
        module load extra/1
        if { [module-info mode load] } { puts stdout {export D="$(echo $B from the shell)";} }
    """,
}
LEFT_TO_LMOD = {
    "Lua": """for _, x in ipairs({"p", "q"}) do append_path("LIST", pathJoin(os.getenv("EBROOTDEP"), x)) end
        if isloaded("dep/1") then setenv("A", string.upper(os.getenv("SITE"))) end
        unsetenv("GONE") depends_on("dep/1", "extra") set_alias("go", "far")""",
    "Tcl": """foreach x {p q} { append-path LIST $root/$x }
        setenv A [string toupper $::env(SITE)]; unsetenv GONE; module load extra; set-alias go far""",
}
OTHERS = {
    "dep/1": Module(name="dep/1", root="/d", changes=(SetVariable("EBROOTDEP", "/d"), AddPath("LIST", "/d"))),
    "extra/1": Module(name="extra/1", root="/e", changes=(SetVariable("EXTRA", "yes"),)),
}


def with_footer(footer, syntax="Lua"):
    changes = (SetVariable("EBROOTA", "/r"), AddPath("LIST", "/r"))
    return Module(name="a/1", root="/r", loads=("dep/1",), changes=changes, **{f"{syntax.lower()}_footer": footer})


def session_with(module, *folders, **choices):
    def lookup(name):
        if name not in (known := {**OTHERS, module.name: module}):
            raise StokerError(f"there is no {name}")
        return known[name]

    session = Session(START, lookup, folders, **choices)
    session.load([module.name])
    return session


def watched(env):
    return {name: env.get(name) for name in WATCHED}


def by_lmod(folder, module, syntax):
    for each in (*OTHERS.values(), module):
        install(folder, each, syntax)
    return watched(loaded("Lmod", folder, "a/1", **START))


@pytest.fixture
def no_tool(monkeypatch):
    monkeypatch.setattr(lmod, "find_tool", lambda: None)


@needs_lmod
@pytest.mark.parametrize("syntax", FOLLOWED)
def test_usual_footers_need_no_module_tool(tmp_path, no_tool, syntax):
    module = with_footer(FOLLOWED[syntax], syntax)
    expected = by_lmod(tmp_path, module, syntax)
    assert expected["D"].endswith("from the shell")
    assert watched(session_with(module).env) == expected


@pytest.mark.parametrize("syntax", FOLLOWED)
def test_a_file_with_a_footer_is_followed_when_it_loads(tmp_path, no_tool, syntax):
    module = with_footer(FOLLOWED[syntax], syntax)
    read = read_module_file(install(tmp_path, module, syntax), "a/1")
    assert (read.root, read.loads) == ("/r", ("dep/1",))
    assert session_with(read).env == session_with(module).env


def test_a_file_loads_a_module_only_where_its_condition_holds(tmp_path):
    module = with_footer('if os.getenv("ABSENT") then load("none/1") elseif os.getenv("SITE") then load("extra/1") end')
    assert list(session_with(read_module_file(install(tmp_path, module), "a/1")).loaded) == ["dep/1", "a/1", "extra/1"]


@needs_lmod
@pytest.mark.parametrize("syntax", LEFT_TO_LMOD)
def test_other_footers_are_run_by_lmod_in_the_environment_at_hand(tmp_path, syntax):
    module = with_footer(LEFT_TO_LMOD[syntax], syntax)
    expected = by_lmod(tmp_path, module, syntax)
    session = session_with(module, tmp_path)
    assert (watched(session.env), session.aliases) == (expected, {"go": "far"})
    assert session.env.keys() <= {*START, *WATCHED, "EBROOTA", "EBROOTDEP"}


@pytest.mark.parametrize(
    ("footer", "cause"),
    [
        ('setenv("A", "1")\nfor i = 1, 2 do end', "needs a module tool, and there is none: its line 2 is beyond"),
        ('setenv("A", os.getenv("ABSENT") .. "/x")', "its line 1 uses nil as text"),
        ('load("nowhere/1")', "there is no nowhere/1"),
        ('if not os.getenv("LICENCE") then LmodError("no licence") end', "a/1 refuses to load: no licence"),
        ('execute{cmd="exit", modeA={"load"}}', "ends the shell"),
    ],
)
def test_a_footer_that_can_not_be_followed_is_refused(no_tool, footer, cause):
    with pytest.raises(StokerError, match=cause):
        session_with(with_footer(footer))


def test_a_footers_conflict_counts():
    with pytest.raises(InputError, match="a/1 can't be loaded together with extra"):
        session_with(with_footer('load("extra/1") conflict("extra")'))


def test_a_dry_run_starts_no_program(tmp_path):
    for code in (f'execute{{cmd="touch {tmp_path}/ran", modeA={{"load"}}}}', f'os.execute("touch {tmp_path}/ran")'):
        session_with(with_footer(code), runs_code=False)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("syntax", FOLLOWED)
@given(data=st.data())
def test_a_mangled_footer_is_followed_or_refused(syntax, data):
    text = FOLLOWED[syntax]
    start = data.draw(st.integers(0, len(text)))
    mangled = text[:start] + data.draw(texts) + text[start + data.draw(st.integers(0, 30)) :]
    with contextlib.suppress(StokerError):
        assert "a/1" in session_with(with_footer(mangled, syntax), runs_code=False).loaded


@needs_lmod
def test_a_faulty_footer_is_refused_in_lmods_words():
    with pytest.raises(StokerError, match=r"(?s)can't load the module a/1.*no_such_function.*line 2 of its footer"):
        session_with(with_footer('setenv("A", "1")\nno_such_function()'))
