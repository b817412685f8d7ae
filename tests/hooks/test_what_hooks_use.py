"""The variables, files and permissions that hooks read and set."""

import os
import shutil

import pytest

from tests.hooks.test_in_stoker import keys, plan, without_eb

SECRET = "made-up0123456789"


@pytest.mark.parametrize(
    "text",
    [
        "def start_hook(): os.environ['THREADS'] = '1'",
        "def parse_hook(ec): os.environ.setdefault('THREADS', '2')",
        "def post_prepare_hook(self): os.environ['THREADS'] = '1'",
    ],
)
def test_a_variable_that_a_hook_sets_reaches_the_build_although_the_site_had_that_value(site, hooks, text):
    site.build(site.script("a", "echo $THREADS > threads"), hooks(text), env=without_eb(THREADS="1"))
    assert (site.installed("a") / "threads").read_text() == "1\n"


def test_restoring_a_copy_of_the_environment_gives_the_build_none_of_the_sites(site, hooks):
    option = hooks("def post_prepare_hook(self): old = dict(os.environ); os.environ.clear(); os.environ.update(old)")
    site.build(site.script("a", "echo $OTHER > other"), option, env=without_eb(OTHER="1"))
    assert (site.installed("a") / "other").read_text() == "\n"


def test_a_variable_that_the_key_lacks_is_refused_until_it_is_kept(site, hooks):
    words = site.script("abc"), hooks("def post_install_hook(self):\n  note(os.getenv(self.name.upper()))")
    assert "hooks.py:6: a hook reads the variable ABC" in site.build(*words, status=1, env=without_eb(ABC="1")).output
    site.build(*words, "--keep-env", "ABC", env=without_eb(ABC="1"))


def test_an_install_is_stale_once_a_variable_that_its_hook_read_is_unset(site, hooks):
    words = site.script("a"), hooks("def post_install_hook(self): note(os.getenv('SITE_DEBUG'))")
    site.build(*words, env=without_eb(SITE_DEBUG="1"))
    assert not plan(site, *words, SITE_DEBUG="1")[0]["changes"]
    assert "SITE_DEBUG" in plan(site, *words)[0]["changes"][0]


@pytest.mark.parametrize(
    ("use", "file", "reached"),
    [
        ("shutil.copy(os.path.join(HERE, 'licence.dat'), self.installdir)", "licence.dat", [True, True]),
        ("open(f'{HERE}/{self.name}.flags')", "b.flags", [False, True]),
        ("open(os.environ['SITE'] + '/%s.flags' % self.name)", "a.flags", [True, False]),
        ("os.system('sh {}/finish.sh {}'.format(HERE, self.installdir))", "finish.sh", [True, True]),
        ("open(HERE + '/ran', 'a'), shutil.copy(HERE + '/ran', self.installdir)", "ran", [False, False]),
    ],
)
def test_files_that_a_step_copies_runs_or_reads_by_the_packages_name_count(site, hooks, use, file, reached):
    option = hooks(f"HERE = os.path.dirname(os.path.abspath(__file__))\ndef post_install_hook(self): {use}")
    words, found = (site.script("a"), site.script("b"), option), []
    for text in "12":
        (site.root / file).write_text(text)
        found.append(keys(site, *words, SITE=str(site.root)))
    assert [old != new for old, new in zip(*found, strict=True)] == reached


@pytest.mark.parametrize(
    "text",
    [
        "def post_install_hook(self): os.system('env > %s/built-with' % self.installdir)",
        "def parse_hook(ec): ec['modextravars'] = {'A': os.environ['SITE_TOKEN']}",
    ],
)
def test_any_secret_that_reaches_an_install_through_hooks_stays_out_of_the_cache(site, hooks, text):
    site.build(site.script("a"), hooks(text), env=without_eb(SITE_TOKEN=SECRET))
    assert "SITE_TOKEN" in site.stoker("cache", "push", "a/1.0", "--cache", site.root / "cache").output
    assert not list((site.root / "cache").rglob("*.zst"))


def test_a_secret_that_parse_hook_puts_in_a_command_is_not_stored(site, hooks):
    option = hooks("def parse_hook(ec): ec['buildopts'] = os.environ['SITE_TOKEN']")
    site.build(site.script("a"), option, env=without_eb(SITE_TOKEN=SECRET))
    assert not [file for file in site.prefix.rglob("*") if file.is_file() and SECRET.encode() in file.read_bytes()]


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("eb"), reason="needs EasyBuild on PATH")
@pytest.mark.parametrize(("mode", "status"), [("0o750", 1), ("0o755", 0)])
def test_nor_is_an_install_opened_that_a_hook_shut_under_eb(site, hooks, mode, status):
    option = hooks(f"def post_permissions_hook(self): os.chmod(self.installdir, {mode})")
    env = {**os.environ, "EASYBUILD_ALLOW_USE_AS_ROOT_AND_ACCEPT_CONSEQUENCES": "1"}
    done = site.build(site.script("a"), option, "--hooks-for=a", status=status, env=env)
    assert ("hooks.py:5: post_permissions_hook shuts" in done.output) == bool(status)
