"""`eb` is a fixture that runs each test twice: with `stoker eb`, and with EasyBuild itself as a slow test.

The second needs $REAL_EB, the command that runs EasyBuild 5.4, in which {prefix} stands for the test's prefix.
"""

import os
import shlex
import subprocess

import pytest

from tests.helpers import STOKER

REAL_EB = os.environ.get("REAL_EB")
needs_real_eb = pytest.mark.skipif(not REAL_EB, reason="set REAL_EB to the command that runs EasyBuild")
CHATTER = ("== Temporary", "== found valid index")
MAKEFILE = "all:\n\t@true\ncheck:\n\tfalse\ninstall:\n\tmkdir $(P)/bin $(P)/lib\n\ttouch $(P)/bin/x $(P)/lib/libx.a\n"


class Eb:
    def __init__(self, site, command):
        self.site = site
        self.is_real = command is not None
        self.command = shlex.split(command.format(prefix=site.prefix)) if command else [*STOKER, "eb"]
        self.home = site.prefix / "home"

    def __call__(self, *words, status=0, env=None):
        site = self.site
        options = ["--allow-use-as-root-and-accept-consequences", "--prefix", site.prefix, "--filter-deps="]
        options += ["--robot-paths", site.recipes, "--sourcepath", site.sources, "--robot", "--parallel=2"]
        inherited = {name: value for name, value in os.environ.items() if name != "MODULEPATH"}
        env = {**inherited, "HOME": str(self.home), "STOKER_OFFLINE": "1", **(env or {})}
        command = [*site.wrapper, *self.command, *map(str, [*options, *words])]
        done = subprocess.run(command, capture_output=True, text=True, timeout=600, cwd=site.root, env=env)
        done.output = done.stdout + done.stderr
        assert done.returncode == status, done.output
        done.lines = [line for line in done.stdout.splitlines() if not line.startswith(CHATTER)]
        return done

    def shown(self, *words, **options):
        """What --show-config says, as {name: (level, value)}."""
        rows = (line.partition(" = ") for line in self(*words, "--show-config", **options).lines if line[0] != "#")
        return {left.split()[0]: (left[-2], value) for left, _, value in rows}

    def needs_variables(self):
        if self.is_real and "group" not in self.shown(env={"EASYBUILD_GROUP": "any"}):
            pytest.skip("$REAL_EB clears the environment")

    def pretend_installed(self, name):
        self.site.installed(name).mkdir(parents=True)
        (self.site.installed(name) / "marker").touch()
        self.site.module_file(name).parent.mkdir(parents=True)
        self.site.module_file(name).write_text(f'setenv("EBROOT{name.upper()}", "{self.site.installed(name)}")\n')


@pytest.fixture(params=["stoker", pytest.param("easybuild", marks=[pytest.mark.slow, needs_real_eb])])
def eb(request, site):
    return Eb(site, REAL_EB if request.param == "easybuild" else None)


@pytest.fixture
def stoker_eb(site):
    return Eb(site, None)


@pytest.fixture
def chain(site):
    """top needs mid, which needs low; tool only serves to build top."""
    site.script("low")
    site.script("tool")
    site.script("mid", needs=["low"])
    return site.script("top", needs=["mid"], builddependencies=[("tool", "1.0")])


def made(site, name, **parameters):
    """A package with a source, which installs bin/ and lib/ and whose `make check` fails."""
    usual = {"files": {"Makefile": MAKEFILE}, "skipsteps": ["configure"], "installopts": "P=%(installdir)s"}
    return site.recipe(name, easyblock="ConfigureMake", **usual | parameters)


def with_extensions(site, *names, **parameters):
    """Each extension installs NAME.txt."""
    for name in names:
        site.tarball(name, {f"{name}.txt": name})
    extensions = [(name, "1.0", {"install_type": "merge"}) for name in names]
    check = ("test -e $EBROOTKIT/%(ext_name)s.txt", "")
    parameters["sanity_check_paths"] = {"files": ["first.txt"], "dirs": []}
    return site.recipe("kit", exts_defaultclass="Tarball", exts_filter=check, exts_list=extensions, **parameters)
