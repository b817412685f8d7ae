import subprocess

import pytest
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st

from stoker.errors import InputError
from stoker.modules.model import AddPath, Module, SetVariable, recipe_variable
from stoker.modules.parse import read_module_file
from stoker.modules.render import render
from stoker.modules.session import Session
from stoker.modules.shells import script
from tests.modules.texts import PIECES, one_line_texts, texts
from tests.modules.tools import each_tool, install, loaded, need, shell, variables_in

# Each example starts a module tool, so it carries many texts at once.
few = settings(max_examples=5, phases=[Phase.explicit, Phase.generate])
batches = st.lists(texts, min_size=40, max_size=40)


def numbered(values):
    return {f"V{number}": value for number, value in enumerate(values)}


@each_tool
@pytest.mark.parametrize("program", ["bash", "dash"])
@few
@given(values=batches)
@example(values=PIECES)
def test_variables_reach_the_shell_unchanged(tmp_path_factory, tool, syntax, program, values):
    folder = tmp_path_factory.mktemp("modules")
    expected = numbered(values)
    install(
        folder, Module(name="a/1", root="/r", changes=tuple(SetVariable(*item) for item in expected.items())), syntax
    )
    env = loaded(tool, folder, "a/1", program)
    assert {name: env.get(name) for name in expected} == expected
    assert not (folder / "ran").exists()


@each_tool
def test_variables_reach_fish_unchanged(tmp_path, tool, syntax):
    # Environment Modules leaves brackets unquoted for fish.
    expected = numbered(f"a{piece}b" for piece in PIECES if tool == "Lmod" or "[" not in piece)
    install(tmp_path, Module(name="a/1", root="/r", changes=tuple(SetVariable(*i) for i in expected.items())), syntax)
    env = loaded(tool, tmp_path, "a/1", "fish")
    assert {name: env.get(name) for name in expected} == expected


@each_tool
def test_unloading_removes_a_variable_of_several_lines(tmp_path, tool, syntax):
    install(tmp_path, Module(name="a/1", root="/r", changes=(SetVariable("V", "one\ntwo\n"),)), syntax)
    done = shell(tool, tmp_path, 'module load a/1; printf "<%s>" "$V"; module unload a/1; printf "<%s>" "${V-gone}"')
    assert (done.stdout, done.stderr) == (b"<one\ntwo\n><gone>", b"")


@each_tool
@few
@given(text=st.lists(one_line_texts, min_size=8, max_size=8).map("x".join))
def test_any_folder_can_be_the_root(tmp_path_factory, tool, syntax, text):
    folder = tmp_path_factory.mktemp("modules")
    root = f"/a{text.replace(':', '')}z"
    changes = (SetVariable("ROOT", root), AddPath("P", f"{root}/bin"), AddPath("P", f"{root}/s bin", append=True))
    install(folder, Module(name="a/1", root=root, changes=changes), syntax)
    env = loaded(tool, folder, "a/1")
    assert (env["ROOT"], env["P"]) == (root, f"{root}/bin:{root}/s bin")


@each_tool
@few
@given(text=st.lists(texts, min_size=10, max_size=10).map("".join))
@example(text="".join(PIECES))
@example(text="}]===")
def test_descriptions_and_messages_are_only_shown(tmp_path_factory, tool, syntax, text):
    folder = tmp_path_factory.mktemp("modules")
    module = Module(name="a/1", root="/r", description=text, load_message=text, changes=(SetVariable("V", "set"),))
    install(folder, module, syntax)
    done = shell(tool, folder, 'module load a/1; printf %s "$V"')
    assert done.stdout == b"set"
    assert text.split() == done.stderr.decode().split()
    for command in ("help", "whatis"):
        shown = shell(tool, folder, f"module {command} a/1").stderr.decode()
        assert "".join(text.split()) in "".join(shown.split())
    assert not (folder / "ran").exists()


@each_tool
def test_aliases_reach_the_shell_unchanged(tmp_path, tool, syntax):
    aliases = numbered(["ls -l \"$1\" 'x' `y` [z] \\", "one\ntouch ran", "a;", "é  b "])
    install(tmp_path, Module(name="a/1", root="/r", aliases=aliases), syntax)
    done = shell(
        tool, tmp_path, 'module load a/1; for a in V0 V1 V2 V3; do printf "$a=%s\\0" "${BASH_ALIASES[$a]}"; done'
    )
    assert variables_in(done.stdout) == aliases


@pytest.mark.parametrize(
    ("kind", "program", "source"), [("sh", "dash", "."), ("csh", "tcsh", "source"), ("fish", "fish", "source")]
)
@few
@given(values=batches)
@example(values=PIECES)
def test_scripts_for_each_shell(tmp_path_factory, kind, program, source, values):
    file = tmp_path_factory.mktemp("script") / "env"
    expected = numbered(values)
    file.write_text(script(kind, expected, {"ll": "ls -l 'x'"}), newline="")
    command = [need(program), "-c", f"{source} {file}; /usr/bin/env -0"]
    env = variables_in(
        subprocess.check_output(command, env={"LANG": "C.UTF-8", "HOME": str(file.parent)}, cwd=file.parent)
    )
    assert {name: env.get(name) for name in expected} == expected


@pytest.mark.parametrize(
    "fields",
    [
        {"changes": (SetVariable("A;touch ran", "x"),)},
        {"changes": (SetVariable("A", "x\0y"),)},
        {"changes": (AddPath("A", "/x\ntouch ran"),)},
        {"aliases": {"a b": "x"}},
    ],
)
def test_what_no_shell_can_take_is_refused(fields):
    with pytest.raises(InputError, match="module a/1"):
        render(Module(name="a/1", root="/r", **fields), "Lua")


# What EasyBuild 5.4.1 makes of each. It refuses to load a module that reads a variable which is not set.
RESOLVED = {
    "/scratch/$WHO/toy": "/scratch/some one/toy",
    "${WHO}s $lower_1-$WHO$WHO": "some ones x-some onesome one",
    "$EBROOTDEP/lib/b.mk": "/dep/lib/b.mk",
    "$$WHO $$$WHO $${WHO}": "$WHO $some one ${WHO}",
    "$5 ${1} ${WHO:-x} ${WHO $": "$5 ${1} ${WHO:-x} ${WHO $",
    '$(touch ran) `touch ran` it\'s "$WHO" \\ [é] %s': '$(touch ran) `touch ran` it\'s "some one" \\ [é] %s',
    "one\n$WHO \ntouch ran\n": "one\nsome one \ntouch ran\n",
    "<$NOT_SET>": "<>",
}


@each_tool
@pytest.mark.parametrize("program", ["bash", "fish"])
def test_variables_in_a_recipes_value_are_resolved_at_load_time(tmp_path, tool, syntax, program):
    install(tmp_path, Module(name="dep/1", root="/dep", changes=(SetVariable("EBROOTDEP", "/dep"),)), syntax)
    written = numbered(text for text in RESOLVED if (tool, program) != ("Modules", "fish") or "[" not in text)
    changes = (*(recipe_variable(*item) for item in written.items()), recipe_variable("OPTS", "$OPTS -x"))
    module = Module(name="a/1", root="/r", loads=("dep/1",), changes=changes)
    file = install(tmp_path, module, syntax)
    start = {"WHO": "some one", "lower_1": "x", "OPTS": "-old"}
    expected = {name: RESOLVED[text] for name, text in written.items()} | {"OPTS": "-old -x"}
    sessions = [Session(start | {"EBROOTDEP": "/dep"}, lambda name: Module(name=name, root="")) for _ in range(2)]
    sessions[0].add(module)
    sessions[1].add(read_module_file(file, "a/1"))
    for env in (loaded(tool, tmp_path, "a/1", program, **start), *(session.env for session in sessions)):
        assert {name: env.get(name) for name in expected} == expected
    assert not (tmp_path / "ran").exists()


@given(text=texts)
def test_doubled_dollars_make_any_value_text(text):
    assert recipe_variable("V", text.replace("$", "$$")) == SetVariable("V", text)
