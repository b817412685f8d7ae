"""What hooks mean for stoker's keys, transactions, caches and resumed builds."""

import json
import os

import pytest

from tests.cli.eb.conftest import made


def without_eb(**more):
    return {**os.environ, "PATH": "/usr/bin:/bin", **more}


def plan(site, *words, **variables):
    return json.loads(site.stoker("plan", *words, "--json", env=without_eb(**variables)).stdout)["steps"]


def keys(site, *words, **variables):
    return [step["key"] for step in plan(site, *words, **variables)]


@pytest.mark.parametrize(
    "text",
    [
        "def parse_hook(ec):\n  print_msg('seen')\n  if ec.name.startswith('b'): ec['buildopts'] = VALUE",
        "def pre_build_hook(self):\n  if self.name == 'b': self.cfg['buildopts'] = VALUE\ndef end_hook(): note(VALUE)",
    ],
)
def test_an_edit_for_one_package_changes_one_key(site, hooks, text):
    both = site.script("a"), site.script("b")
    one, two = (keys(site, *both, hooks(text.replace("VALUE", value))) for value in ("'1'", "'2'"))
    assert one[0] == two[0] == keys(site, *both)[0]
    assert one[1] != two[1]


@pytest.mark.parametrize("reading", ["os.getenv('SITE_ARCH')", "os.getenv('SITE_' + 'arch'.upper())"])
def test_a_variable_that_a_step_reads_is_in_the_key(site, hooks, reading):
    words = site.script("a"), hooks(f"def pre_build_hook(self): note({reading})")
    first = keys(site, *words, SITE_ARCH="1")
    assert first == keys(site, *words, SITE_ARCH="1", OTHER="2")
    assert first != keys(site, *words, SITE_ARCH="2")


USES = ["getattr(x, 'rawtxt', None)", "hasattr(x, 'all_dependencies')", "x.skip = True"]


@pytest.mark.parametrize("use", USES)
def test_what_parse_hook_is_not_offered_sends_that_package_to_eb(site, hooks, use):
    option = hooks(f"def parse_hook(x):\n  if x.name == 'a':\n    try: {use}\n    except: pass")
    site.script("b")
    words = site.script("a", needs=["b"]), option
    refused = site.stoker("build", *words, env=without_eb())
    assert refused.returncode
    assert "hooks.py:7" in refused.output
    assert [step["builder"] for step in plan(site, *words)] == ["native", "missing"]


@pytest.mark.parametrize(
    "use",
    [
        *USES[1:],
        "x.installdir += '-site'",
        "x.cfg.template_values['version'] = '2'",
        "x.cfg.update('patches', ['x.patch'])",
    ],
)
def test_what_a_step_is_not_offered_is_refused_with_its_line(site, hooks, use):
    option = hooks(f"def post_install_hook(x):\n  try: {use}\n  except: pass")
    assert "hooks.py:6" in site.build(site.script("a"), option, status=1, env=without_eb()).output
    assert not site.installed("a").exists()


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("def pre_confgure_hook(self): pass", "hooks.py:5: there is no hook pre_confgure_hook"),
        ("def parse_hook(ec:", "hooks.py:5: loading the hooks failed"),
        ("def parse_hook(ec): raise EasyBuildError('not %s', ec.name)", "hooks.py:5: parse_hook failed: not a"),
        ("def parse_hook(ec): ec['dependencies'] = 3", "hooks.py:5: after parse_hook"),
        ("def parse_hook(ec): ec['versionsuffix'] = '-x'", "the site's parse_hook makes it b/1.0-x"),
    ],
)
def test_faults_are_named(site, hooks, text, said):
    site.script("b")
    done = site.stoker("plan", site.script("a", needs=["b"]), hooks(text))
    assert done.returncode
    assert said in done.stderr


def test_a_hook_that_fails_at_the_very_end_leaves_the_earlier_install(site, hooks):
    site.build(recipe := site.script("a"))
    option = hooks("""
        def post_easyblock_hook(self):
            os.remove(self.installdir + '/marker')
            raise EasyBuildError('no')
    """)
    assert "hooks.py:7: post_easyblock_hook failed: no" in site.build(recipe, option, "--rebuild", status=1).output
    assert (site.installed("a") / "marker").exists()


def test_a_resumed_build_has_what_hooks_did_and_repeats_none(site, hooks):
    option = hooks("""
        def pre_build_hook(self):
            note('pre_build')
            self.cfg.update('preinstallopts', 'echo $WORD > %(installdir)s/word &&')
            self.count = 1
            os.environ['WORD'] = 'kept'
        def post_install_hook(self): note('post_install', self.count)
    """)
    recipe = made(site, "a", preinstallopts=f"test -e {site.root}/mended && ")
    site.build(recipe, option, status=1)
    (site.root / "mended").touch()
    site.build(recipe, option, "--resume")
    assert hooks.notes() == ["pre_build", "post_install 1"]
    assert (site.installed("a") / "word").read_text() == "kept\n"


def test_a_cache_serves_only_what_the_same_hooks_made(site, hooks):
    text = """
        def pre_module_hook(self): self.cfg['modextravars'] = {'A': 'VALUE'}
        def module_write_hook(self, path, text): return text + '-- VALUE\\n'
    """
    recipe, cache = site.script("a", modextravars={"A": "plain"}), site.root / "cache"
    site.build(recipe, hooks(text.replace("VALUE", "one")))
    assert site.stoker("cache", "push", "a/1.0", "--cache", cache).returncode == 0
    for value, state in (("one", "cached"), ("two", "passed")):
        assert site.stoker("remove", "a/1.0").returncode == 0
        assert site.states(recipe, hooks(text.replace("VALUE", value)), "--cache", cache) == {"a/1.0": state}
        assert f'"A", "{value}"' in site.module_file("a").read_text()
        assert site.module_file("a").read_text().endswith(f"-- {value}\n")


def test_a_modules_words_count_in_the_key_if_a_hook_sets_them(site, hooks):
    recipe = site.script("a")
    one, two = (keys(site, recipe, hooks(f"def parse_hook(ec): ec['site_contacts'] = '{who}'")) for who in "ab")
    assert one != two


def test_an_option_that_a_step_asks_for_is_in_the_key(site, hooks):
    text = "from easybuild.tools.config import build_option\ndef pre_build_hook(self): note(build_option('optarch'))"
    words = site.script("a"), hooks(text)
    assert keys(site, *words) != keys(site, *words, "--optarch=GENERIC")


def test_a_hook_has_the_sites_home_and_tools_and_the_build_has_neither(site, hooks):
    option = hooks("""
        def post_prepare_hook(self):
            note(os.path.expanduser('~'), os.environ['PATH'].split(':')[-1])
            os.environ['PATH'] = '/first:' + os.environ['PATH']
    """)
    env = without_eb(PATH="/usr/bin:/bin:/tools", HOME=str(site.root))
    site.build(site.script("a", "echo $PATH > path"), option, env=env)
    assert hooks.notes() == [f"{site.root} /tools"]
    path = (site.installed("a") / "path").read_text()
    assert "/first:" in path
    assert "/tools" not in path


def test_a_secret_that_a_hook_builds_in_stays_out_of_the_cache(site, hooks):
    option = hooks("def pre_module_hook(self): self.cfg['modextravars'] = {'A': os.environ['SITE_TOKEN']}")
    site.build(site.script("a"), option, env=without_eb(SITE_TOKEN="made-up0123456789"))
    done = site.stoker("cache", "push", "a/1.0", "--cache", site.root / "cache")
    assert "SITE_TOKEN" in done.output
    assert not list((site.root / "cache").rglob("*.zst"))


SHARED = """
    import sys
    sys.path.insert(0, os.path.dirname(__file__))
    import shared
    def start_hook():
        note('start')
        shared.FACTS['arch'] = os.environ['SITE_ARCH']
    def post_install_hook(self): note(self.name, shared.FACTS['arch'], 'SLURM_JOB_ID' in os.environ)
    def end_hook(): note('end')
"""


@pytest.mark.parametrize("backend", ["local", "slurm"])
def test_each_build_has_what_the_start_left_in_a_module_of_the_site(site, hooks, backend, request):
    if is_job := backend == "slurm":
        site.wrapper = request.getfixturevalue("slurm")
    (site.root / "shared.py").write_text("FACTS = {}")
    site.script("a")
    words, env = (site.script("b", needs=["a"]), hooks(SHARED)), {**os.environ, "SITE_ARCH": "zen4"}
    site.build(*words, "--backend", backend, env=env)
    assert hooks.notes() == ["start", f"a zen4 {is_job}", f"b zen4 {is_job}", "end"]
