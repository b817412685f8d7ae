"""`multi_deps` and the other rare parameters, with `stoker eb` and with EasyBuild."""

import os
import subprocess
import sys

import pytest

from stoker.builders.python.interpreter import SCRIPTS

LMOD = "/usr/share/lmod/lmod/libexec/lmod"
MAKEFILE = "all:\n\ttest ! -e made\n\ttouch made\ninstall:\n\ttouch $(P)/for-$$EBVERSIONPERL-$(V)\n"


@pytest.fixture
def toy(site):
    for version in ("5.1", "5.2"):
        site.script("Perl", version=version)
    return site.recipe(
        "toy",
        easyblock="ConfigureMake",
        files={"Makefile": MAKEFILE},
        skipsteps=["configure"],
        installopts="P=%(installdir)s V=%(perlver)s",
        multi_deps={"Perl": ["5.2", "5.1"]},
        sanity_check_paths={"files": ["for-%(perlver)s-%(perlver)s"], "dirs": []},
        sanity_check_commands=[f"echo $EBVERSIONPERL >> {site.root}/checked"],
    )


def perl_after(site, *commands):
    steps = "".join(f'eval "$({LMOD} bash {command})"; ' for command in commands)
    env = {"PATH": os.environ["PATH"], "HOME": str(site.root), "MODULEPATH": str(site.prefix / "modules/all")}
    script = steps + "echo $EBVERSIONTOY $EBVERSIONPERL"
    return subprocess.run(["bash", "-c", script], env=env, capture_output=True, text=True).stdout.strip()


@pytest.mark.skipif(not os.path.exists(LMOD), reason="needs Lmod")
@pytest.mark.parametrize("syntax", ["Lua", "Tcl"])
def test_it_is_built_checked_and_loaded_with_each_version(eb, site, toy, syntax):
    done = eb(toy, f"--module-syntax={syntax}")
    assert eb.is_real or "eb" not in done.stdout.split()
    assert sorted(file.name for file in site.installed("toy").glob("for-*")) == ["for-5.1-5.1", "for-5.2-5.2"]
    assert (site.root / "checked").read_text().split() == ["5.2", "5.1"]
    assert perl_after(site, "load toy") == "1.0 5.2"
    assert perl_after(site, "load Perl/5.1", "load toy") == "1.0 5.1"
    assert perl_after(site, "load toy", "unload toy") == ""


def test_a_dependent_chooses_the_version(eb, site, toy):
    dependencies = [("Perl", "5.1"), ("toy", "1.0")]
    eb(site.script("user", "echo $EBVERSIONPERL > perl", dependencies=dependencies))
    assert (site.installed("user") / "perl").read_text() == "5.1\n"


def test_extensions_are_installed_for_each_version(eb, site, toy):
    site.tarball("part", {"file": ""})
    options = {"install_type": "merge", "postinstallcmds": ["touch %(installdir)s/for-$EBVERSIONPERL"]}
    check = {"files": ["for-5.1", "for-5.2"], "dirs": []}
    parts = {"exts_defaultclass": "Tarball", "exts_list": [("part", "1.0", options)], "exts_filter": ("true", "")}
    eb(site.recipe("kit", multi_deps={"Perl": ["5.2", "5.1"]}, sanity_check_paths=check, **parts))
    assert site.module_file("kit").exists()


@pytest.mark.parametrize(
    ("parameters", "fails"),
    [
        ({"banned_linked_shared_libs": ["c"]}, True),
        ({"banned_linked_shared_libs": ["libc.so.6"]}, True),
        ({"banned_linked_shared_libs": ["c"], "bin_lib_subdirs": ["other"]}, False),
        ({"banned_linked_shared_libs": ["z"], "required_linked_shared_libs": ["libc"]}, False),
        ({"required_linked_shared_libs": ["z"]}, True),
    ],
)
def test_banned_and_required_libraries(eb, site, parameters, fails):
    toy = site.script("toy", "mkdir bin && cp /bin/true marker bin", **parameters)
    eb(toy, "--disable-rpath", status=45 if fails else 0)
    assert site.module_file("toy").exists() != fails


def test_module_only_builds_nothing(eb, site):
    site.installed("toy").mkdir(parents=True)
    (site.installed("toy") / "marker").write_text("by hand")
    eb(site.script("toy", module_only=True))
    assert (site.installed("toy") / "marker").read_text() == "by hand"
    assert site.module_file("toy").exists()


@pytest.mark.slow
@pytest.mark.skipif(not os.path.exists(LMOD), reason="needs Lmod")
def test_each_python_imports_its_own_copy_through_ebpythonprefixes(stoker_eb, site):
    """$OTHER_PYTHON is an interpreter of another release than this one."""
    if not (other := os.environ.get("OTHER_PYTHON")):
        pytest.skip("set OTHER_PYTHON")
    ask = "import platform; print(platform.python_version())"
    versions = {subprocess.check_output([each, "-c", ask], text=True).strip(): each for each in (sys.executable, other)}
    for version, python in versions.items():
        packages = f"lib/python{version.rpartition('.')[0]}/site-packages"
        steps = f"{python} -m venv .", f"cp {SCRIPTS}/prefixes.py {packages}/sitecustomize.py"
        site.script("Python", *steps, version=version)
    backend = """
import sys, zipfile
def build_wheel(folder, *_, **__):
    with zipfile.ZipFile(folder + '/toy-1.0-py3-none-any.whl', 'w') as wheel:
        wheel.writestr('toy.py', 'BUILT_BY = %r' % sys.version.split()[0])
        wheel.writestr('toy-1.0.dist-info/METADATA', 'Metadata-Version: 2.1\\nName: toy\\nVersion: 1.0\\n')
        wheel.writestr('toy-1.0.dist-info/WHEEL', 'Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n')
        wheel.writestr('toy-1.0.dist-info/RECORD', '')
    return 'toy-1.0-py3-none-any.whl'
"""
    project = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
    files = {"backend.py": backend, "pyproject.toml": project}
    stoker_eb(site.recipe("toy", easyblock="PythonPackage", files=files, multi_deps={"Python": list(versions)}))
    env = {"PATH": "/usr/bin:/bin", "HOME": str(site.root), "MODULEPATH": str(site.prefix / "modules/all")}
    for version in versions:
        script = f'eval "$({LMOD} bash load Python/{version} toy)"; python -c "import toy; print(toy.BUILT_BY)"'
        assert subprocess.check_output(["bash", "-c", script], env=env, text=True).strip() == version
