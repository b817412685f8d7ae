import os
import re
import subprocess
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stoker.cli.eb.words import parse_words
from stoker.cli.main import main
from stoker.config.easybuild import translate
from stoker.config.easybuild.standing import NAMING_SECTIONS, SECTIONS
from stoker.config.easybuild.table import OptionError, eb_options, spellings
from tests.cli.eb.conftest import REAL_EB, Eb, needs_real_eb
from tests.helpers import LMOD


@pytest.mark.parametrize(
    "word",
    [
        *("--nope", "--re", "--parallel=x", "--module-syntax=lua", "--umask=9", "--optarch=a:b:c", "--rpath=1"),
        *("--cuda-compute-capabilities=80", "--try-toolchain=a", "--robot=absent", "--disable-optarch", "--prefix"),
        "--module-naming-scheme=Unknown",
    ],
)
def test_a_bad_option_exits_with_2(eb, site, word):
    assert word.partition("=")[0].lstrip("-").split("-")[-1] in eb(site.script("one"), "-D", word, status=2).stderr


def test_forms_of_options(eb, site):
    words = ["--installpath", "rel", "--hide-deps=one", "--hide-d", "two,three", "--rebuild", "--disable-rebuild"]
    shown = eb.shown(*words, "--disable-rpath", "-fk", "--try-amend", "a=b", "--try-amend=c=d", "--inject-checksums")
    assert shown["installpath"] == ("C", f"{site.root}/rel")
    assert shown["buildpath"] == ("C", f"{site.prefix}/build")
    assert (shown["hide-deps"][1], shown["try-amend"][1]) == ("two, three", "a=b, c=d")
    assert [shown[name][1] for name in ("rpath", "force", "skip")] == ["False", "True", "True"]
    assert shown["inject-checksums"] == ("C", "sha256")
    assert "rebuild" not in shown


@pytest.mark.parametrize(
    ("words", "folders"),
    [
        ("--robot-paths=one:", "one easyconfigs"),
        ("--robot-paths=:one", "easyconfigs one"),
        ("--robot-paths=one::two", "one easyconfigs two"),
        ("--robot=one:two", "one two recipes"),
        ("-r one", "one recipes"),
        ("--robot=one --robot x.eb", "recipes"),
        ("-fr one", "one recipes"),
        ("-rf one", "recipes"),
    ],
)
def test_the_robot_search_path(eb, site, words, folders):
    for name in ("one", "two"):
        (site.root / name).mkdir()
    assert [Path(path).name for path in eb.shown(*words.split())["robot-paths"][1].split(", ")] == folders.split()


def test_empty_values(eb):
    shown = eb.shown("--try-toolchain=", "--umask=", "--optarch=", "--search=", "--accept-eula-for=a,b")
    assert [shown[name][1] for name in ("try-toolchain", "filter-deps", "umask", "optarch")] == ["", "", "''", "''"]
    assert shown["accept-eula-for"] == ("C", "a, b")


@pytest.mark.parametrize("name", ["prefix", "installpath", "buildpath", "sourcepath"])
def test_an_empty_folder_is_refused(stoker_eb, name):
    assert f"{name} is empty" in stoker_eb(f"--{name}=", "--show-config", status=2).stderr


def test_lua_modules_need_lmod(eb, site):
    assert "module-syntax" in eb(site.script("one"), "-D", "--modules-tool=EnvironmentModules", status=2).stderr


def test_files_are_merged_before_their_sections_are_read(eb, site):
    (site.root / "site.cfg").write_text(
        "[override]\ngroup = site\n[config]\ntmpdir = /site\nbuildpath = %(tmpdir)s/b\n"
        "search-paths = /site:%(DEFAULT_ROBOT_PATHS)s\n[software]\ntry-amend = a=file\nuse-ccache = False\n"
    )
    (site.root / "user.cfg").write_text(f"[config]\ngroup = user\ntmpdir = {site.root}\n")
    shown = eb.shown("--configfiles=site.cfg,user.cfg", "--try-amend=b=flag")
    assert re.fullmatch("/site, /.*/easybuild/easyconfigs", shown["search-paths"][1])
    assert shown["configfiles"] == ("C", "site.cfg, user.cfg")
    assert [shown[name][1] for name in ("group", "buildpath", "try-amend")] == ["site", f"{site.root}/b", "b=flag"]


def test_the_order_of_sections(eb, site):
    """Each option stands in two neighbouring sections, and the weaker one comes last in the file."""
    sections = [section for section in SECTIONS if section not in NAMING_SECTIONS]
    names = ["group", "optarch", "github-user", "github-org", "filter-env-vars", "hide-deps", "hide-toolchains"]
    names += ["accept-eula-for", "allow-loaded-modules"]
    lines = {section: [f"[{section}]"] for section in reversed(sections)}
    for name, pair in zip(names, pairwise(sections), strict=True):
        for section in pair:
            lines[section].append(f"{name} = {section}")
    (site.root / "all.cfg").write_text("\n".join(line for section in lines.values() for line in section))
    shown = eb.shown("--configfiles=all.cfg")
    assert [shown[name][1] for name in names] == sections[1:]


def test_some_sections_lend_their_name_to_their_options(eb, site):
    (site.root / "site.cfg").write_text("[job]\ncores = 3\nbackend = Slurm\n[container]\ntype = singularity\n")
    assert eb.shown("--configfiles=site.cfg")["job-cores"] == ("F", "3")


def test_config_files_and_their_order(eb, site):
    own = eb.home / ".config/easybuild/config.cfg"
    own.parent.mkdir(parents=True)
    own.write_text(
        "[config]\nbuildpath = %(HOME)s/b\ninstallpath: %(buildpath)s/i\n"
        "[basic]\noptarch = -a%%\ngroup = weak\numask = 077\nset-gid-bit = yes\n[elsewhere]\nhide-deps = zlib\n"
    )
    (site.root / "more.cfg").write_text("[override]\ngroup = strong\n")
    shown = eb.shown("--configfiles=more.cfg", "--umask=002")
    assert shown["installpath"] == ("F", f"{eb.home}/b/i")  # it beats --prefix, though that is on the command line
    expected = [("F", "-a%"), ("F", "strong"), ("C", "002"), ("F", "True")]
    assert [shown[name] for name in ("optarch", "group", "umask", "set-gid-bit")] == expected
    assert "hide-deps" not in shown
    assert "group" not in eb.shown(f"--ignoreconfigfiles={own}")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("buildpath = /b", "bad.cfg:1: a section such as [config] must come first"),
        ("[config]\n\nbuildpth = /b", "bad.cfg:3: EasyBuild 5 has no option 'buildpth'\n  hint: did you mean"),
        ("[override]\nrpath = maybe", "bad.cfg:2: rpath is 'maybe'"),
        ("[override]\noptarch = a%b", "bad.cfg:2: the % in the value of optarch"),
        ("[override]\ngroup = a\ngroup = b", "bad.cfg:3: 'group' is there twice"),
        ("[override]\nrpath", "bad.cfg:2: expected `name = value`"),
    ],
)
def test_a_bad_config_file_exits_with_1(eb, site, text, message):
    (site.root / "bad.cfg").write_text(text)
    assert message in eb("--configfiles=bad.cfg", "--show-config", status=1).stderr or eb.is_real


@pytest.mark.parametrize(("word", "is_on"), [("1", True), ("", True), ("off", True), ("0", False), ("No", False)])
def test_a_switch_in_a_variable_is_on_unless_it_says_no(eb, word, is_on):
    eb.needs_variables()
    env = {f"EASYBUILD_{name}": word for name in ("SET_GID_BIT", "ENABLE_REBUILD", "DISABLE_RPATH")}
    shown = eb.shown(env=env)
    expected = [("E", "True"), ("E", "True"), ("E", "False")] if is_on else []
    assert [shown[name] for name in ("set-gid-bit", "rebuild", "rpath") if shown.get(name, "D")[0] != "D"] == expected


def test_variables_stand_between_files_and_the_command_line(eb, site):
    eb.needs_variables()
    (site.root / "site.cfg").write_text("[override]\ngroup = file\noptarch = file\numask = 077\n")
    env = {"CONFIGFILES": "site.cfg", "GROUP": "variable", "UMASK": "027", "DISABLE_RPATH": "1", "SET_GID_BIT": "0"}
    shown = eb.shown("--umask=002", env={f"EASYBUILD_{name}": value for name, value in env.items()})
    assert [shown[name][0] for name in ("optarch", "group", "umask", "rpath")] == ["F", "E", "C", "E"]
    assert "set-gid-bit" not in shown
    assert "EASYBUILD_PREFX" in eb("--show-config", env={"EASYBUILD_PREFX": "/a"}, status=1).stderr


def test_the_folders_and_variables_that_name_config_files(eb, site):
    eb.needs_variables()
    files = [
        "first/easybuild.d/b.cfg",
        "first/easybuild.d/a.cfg",
        "second/easybuild.d/z.cfg",
        "variable.cfg",
        "flag.cfg",
    ]
    options = ["group", "group optarch", "optarch hide-deps", "github-user", "github-org"]
    for file, names in zip([*files, "own/easybuild/config.cfg"], [*options, "hide-deps"], strict=True):
        (site.root / file).parent.mkdir(parents=True, exist_ok=True)
        (site.root / file).write_text("[override]\n" + "".join(f"{name} = {file}\n" for name in names.split()))
    env = {"XDG_CONFIG_DIRS": f"{site.root}/first:{site.root}/second", "XDG_CONFIG_HOME": f"{site.root}/own"}
    shown = eb.shown("--configfiles=flag.cfg", env={**env, "EASYBUILD_CONFIGFILES": "variable.cfg"})
    assert [shown[name][1] for name in ("group", "optarch", "hide-deps")] == [*files[:2], "own/easybuild/config.cfg"]
    assert ("github-user" in shown, "github-org" in shown) == (False, True)


@pytest.mark.skipif(not LMOD.exists(), reason="needs Lmod")
def test_loaded_modules(eb, site):
    eb.needs_variables()
    eb.pretend_installed("zlib")
    load = f'eval "$({LMOD} sh load zlib/1.0)"; env -0'
    env = {"MODULEPATH": str(site.prefix / "modules/all"), "HOME": str(eb.home)}
    loaded = subprocess.check_output(["sh", "-c", load], env=env, text=True).strip("\0").split("\0")
    env = dict(line.split("=", 1) for line in loaded)
    words = [site.script("one"), "-D", "--detect-loaded-modules=error"]
    assert "zlib/1.0" in eb(*words, env=env, status=1).stderr
    assert "zlib" not in eb(*words, "--allow-loaded-modules=EasyBuild,zlib", env=env).stderr


def test_only_the_loaded_modules_of_packages_are_told_of(stoker_eb, site):
    env = {"LOADEDMODULES": "EasyBuild/5:zlib/1:slurm", "EBROOTEASYBUILD": "/a", "EBROOTZLIB": "/b"}
    assert stoker_eb(site.script("one"), "-D", env=env).stderr.endswith("will not see: zlib/1\n")


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_root_must_say_so(eb, site):
    assert (
        "root" in eb(site.script("one"), "-D", "--disable-allow-use-as-root-and-accept-consequences", status=1).stderr
    )


def test_every_unsupported_option_is_refused_by_name(capsys):
    for name, option in eb_options().items():
        if option.use == "refused":
            word = f"--{name}=7" if option.kind != "flag" else f"--{'disable-' * (option.default == 'True')}{name}"
            assert main(["eb", word, "--show-config"]) == 2, word
            assert f"does not support {word}" in capsys.readouterr().err


def test_a_default_value_is_not_refused_but_one_from_a_variable_is(stoker_eb):
    stoker_eb.shown("--module-naming-scheme=EasyBuildMNS", "--disable-minimal-toolchains", "--debug")
    env = {"EASYBUILD_PACKAGE_NAMING_SCHEME": "EasyBuildDebFriendlyPNS"}
    assert "FriendlyPNS ($EASYBUILD_PACKAGE_NAMING_SCHEME)" in stoker_eb("x.eb", env=env, status=2).stderr


def test_every_setting_is_translated():
    source = Path(translate.__file__).read_text()
    unread = [name for name, option in eb_options().items() if option.use == "setting" and f'"{name}"' not in source]
    assert unread == ["configfiles", "ignoreconfigfiles"]


@given(
    st.lists(st.sampled_from([f"--{name}" for name in spellings()]) | st.text("-=,:rDSj.eb1 ", max_size=6), max_size=5)
)
def test_any_words_are_read_or_refused(words):
    try:
        options, recipes = parse_words(words)
    except OptionError:
        return
    assert set(recipes) <= set(words)
    assert all(each.option.name in eb_options() for each in options)


@pytest.mark.slow
@needs_real_eb
def test_the_table_has_every_option_of_easybuild(site):
    listed = re.findall(r"^ {2,4}(?:-\w(?: \S+)?, )?--([\w-]+)", Eb(site, REAL_EB)("--help").stdout, re.MULTILINE)
    assert set(listed) == set(eb_options())
