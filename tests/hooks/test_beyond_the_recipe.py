"""Hooks that reach past a recipe's parameters: to commands, other builds, the module's file, modes and the machine."""

import os
import shutil
import stat

import pytest

from tests.cli.eb.conftest import made

PATCH = "--- a-1.0/word\n+++ a-1.0/word\n@@ -1 +1 @@\n-old\n+new\n"


def patched(site):
    (site.recipes / "a.patch").write_text(PATCH)
    paths = {"files": ["word"], "dirs": []}
    return site.recipe("a", easyblock="Tarball", files={"word": "old\n"}, patches=["a.patch"], sanity_check_paths=paths)


def test_hooks_see_and_replace_the_commands_that_unpack_and_patch(eb, site, hooks):
    option = hooks("""
        def pre_run_shell_cmd_hook(cmd, work_dir=None, **kwargs):
            if isinstance(cmd, str) and cmd.startswith('tar xzf '):
                return cmd + ' && echo 100% > a-1.0/unpacked'
            if isinstance(cmd, str) and cmd.startswith('patch ') and ' -p1 -i ' in cmd:
                return cmd + ' && touch patched'
        def post_patch_hook(self):
            note(self.src[0]['name'], os.path.basename(self.src[0]['finalpath']), self.patches[0]['name'])
            note(os.path.isfile(self.src[0]['path']), self.install_subdir)
    """)
    eb(patched(site), option)
    assert hooks.notes() == ["a-1.0.tar.gz a-1.0 a.patch", "True a/1.0"]
    texts = [(site.installed("a") / name).read_text() for name in ("word", "unpacked", "patched")]
    assert texts == ["new\n", "100%\n", ""]


def test_hooks_see_the_jobs_of_make_and_the_command_that_fails(eb, site, hooks):
    option = hooks("""
        def post_run_shell_cmd_hook(cmd, exit_code=None, output=None, **kwargs):
            if isinstance(cmd, str) and cmd.split()[0] == 'make':
                note('check' in cmd or '-j 2' in cmd, exit_code, 'false' in output)
    """)
    eb(made(site, "a", runtest="check"), option, status=1)
    assert hooks.notes() == ["True 0 False", "True 2 True"]


def test_a_change_to_the_list_of_sources_is_not_lost_in_silence(stoker_eb, site, hooks):
    done = stoker_eb(patched(site), hooks("def pre_patch_hook(self): self.patches.clear()"), status=1)
    assert "hooks.py:5: stoker does not offer EasyBuild's self.patches for changing" in done.output


def test_all_hooks_share_the_variables_of_their_file(eb, site, hooks):
    option = hooks("""
        import datetime
        PARSED, BEGUN, BUILT, COUNT = set(), {}, [], 0
        class Last: name = None
        def parse_hook(ec): PARSED.add(ec.name)
        def pre_configure_hook(self): BEGUN[self.name] = datetime.datetime.now()
        def post_install_hook(self):
            global COUNT
            COUNT += 1
            note(COUNT, *sorted(PARSED))
            BUILT.append(self.name)
            Last.name = self.name
        def end_hook(): note(COUNT, *sorted(BUILT), len(BEGUN), Last.name == BUILT[-1])
    """)
    eb(site.script("a"), site.script("b"), option)
    assert hooks.notes() == ["1 a b", "2 a b", "2 a b 2 True"]


def test_builds_that_only_collect_run_side_by_side(site, hooks):
    option = hooks(
        "SEEN = []\ndef post_install_hook(self): SEEN.append(self.name)\ndef end_hook(): note(*sorted(SEEN))"
    )
    wait = "touch {0}/{1}; timeout 60 sh -c 'until test -e {0}/{2}; do sleep 0.1; done'"
    recipes = [site.script(name, wait.format(site.root, name, other)) for name, other in ("ab", "ba")]
    site.build(*recipes, option, "--jobs=2")
    assert hooks.notes() == ["a b"]


def test_an_object_of_a_build_that_is_kept_for_the_end_is_refused(site, hooks):
    option = hooks("SEEN = []\ndef post_install_hook(self): SEEN.append(self)\ndef end_hook(): note(len(SEEN))")
    assert "hooks.py:7: end_hook can't have SEEN" in site.build(site.script("a"), option, status=1).output


def test_late_hooks_have_the_last_word_on_modes_and_the_module(eb, site, hooks):
    option = hooks("""
        def post_module_hook(self):
            note('EBROOTA' in open(self.mod_filepath).read(), self.mod_filepath)
            with open(self.mod_filepath, 'a') as file:
                file.write(self.module_generator.set_environment('SITE', 'x y'))
        def post_permissions_hook(self):
            os.chmod(self.installdir, 0o750)
            os.chmod(self.installdir + '/word', 0o444)
        def post_easyblock_hook(self): note('a-1.0.eb' in os.listdir(self.installdir + '/easybuild'))
    """)
    eb(patched(site), option)
    assert hooks.notes() == [f"True {site.module_file('a')}", "True"]
    assert site.module_file("a").read_text().endswith('setenv("SITE", "x y")\n')
    assert [stat.S_IMODE((site.installed("a") / name).stat().st_mode) for name in (".", "word")] == [0o750, 0o444]


def test_a_command_on_the_modules_file_is_refused(stoker_eb, site, hooks):
    option = hooks("def post_module_hook(self): os.system('sed -i d ' + self.mod_filepath)")
    assert "hooks.py:5: stoker does not offer" in stoker_eb(site.script("a"), option, status=1).output


def test_a_dot_file_that_a_hook_writes_reaches_the_build(eb, site, hooks):
    eb.home.mkdir(parents=True)
    option = hooks("def pre_configure_hook(self): open(os.path.expanduser('~/.flags'), 'w').close()")
    eb(site.script("a", "test -f ~/.flags"), option)
    assert site.installed("a").exists()


def test_a_hook_turns_a_build_into_a_module_alone(eb, site, hooks):
    option = hooks("""
        from easybuild.tools.config import update_build_option
        def pre_fetch_hook(self):
            update_build_option('module_only', 'True')
            update_build_option('force', 'True')
        def pre_configure_hook(self): note('configure')
        def pre_module_hook(self): note('module')
    """)
    eb(site.script("a", "false"), option)
    assert hooks.notes() == ["module"]
    assert site.module_file("a").exists()


def test_a_hook_skips_the_tests_and_chooses_the_gpus(eb, site, hooks):
    option = hooks("""
        from easybuild.tools.config import update_build_option
        def pre_prepare_hook(self):
            update_build_option('skip_test_step', True)
            update_build_option('cuda_compute_capabilities', ['9.0'])
        def pre_install_hook(self): note(self.cfg.get_cuda_cc_template_value('cuda_cc_cmake'))
    """)
    eb(made(site, "a", runtest="check"), option, "--cuda-compute-capabilities=9.0a")
    assert hooks.notes() == ["90"]


def test_hooks_run_in_each_round_of_multi_deps(eb, site, hooks):
    option = hooks("""
        def pre_fetch_hook(self):
            if self.name == 'a': note('fetch')
        def pre_configure_hook(self):
            if self.name == 'a':
                note(self.iter_idx, os.environ['EBVERSIONLOW'], *(each['version'] for each in self.cfg.dependencies()))
        def pre_sanitycheck_hook(self):
            if self.name == 'a': note('check')
    """)
    site.script("low")
    site.script("low", version="2.0")
    eb(site.script("a", multi_deps={"low": ["1.0", "2.0"]}), option)
    assert hooks.notes() == ["fetch", "0 1.0 1.0", "1 2.0 2.0", "check"]


@pytest.mark.parametrize(
    ("use", "is_unkeyed"),
    [
        ("self.cfg['modloadmsg'] = run_shell_cmd('id -u').output", True),
        ("self.cfg['modloadmsg'] = str(os.path.exists('/dev/infiniband'))", True),
        ("run_shell_cmd('true'); note(os.listdir(self.installdir))", False),
    ],
)
def test_what_the_key_lacks_keeps_an_install_out_of_the_cache(site, hooks, use, is_unkeyed):
    option = hooks(f"from easybuild.tools.run import run_shell_cmd\ndef post_install_hook(self): {use}")
    site.build(site.script("a"), option)
    said = site.stoker("cache", "push", "--cache", site.root / "cache", "a/1.0")
    assert ("hooks.py:6" in said.output) == is_unkeyed != ("pushed a/1.0" in said.output)


def test_a_module_that_needs_a_hooks_variable_to_load_names_the_hook(stoker_eb, site, hooks):
    footer = 'if not os.getenv("ALLOW") then LmodError("no") end'
    stoker_eb(site.script("low", modluafooter=footer), env={"ALLOW": "1", "STOKER_KEEP_ENV": "ALLOW"})
    option = hooks("def pre_prepare_hook(self): os.environ['ALLOW'] = '1'")
    assert "hooks.py:5: stoker loads the dep" in stoker_eb(site.script("a", needs=["low"]), option, status=1).output


def test_a_hook_sets_an_option_of_the_toolchain(eb, site, hooks):
    option = hooks("""
        def pre_prepare_hook(self):
            if self.name == 'a': self.toolchain.options['pic'] = True
        def pre_configure_hook(self):
            if self.name == 'a': note('-fPIC' in os.environ['CFLAGS'], self.toolchain.options['pic'])
    """)
    site.script("GCCcore", version="12.2.0")
    recipe = site.recipes / site.script("a", toolchain={"name": "GCCcore", "version": "12.2.0"})
    eb(recipe, option)
    assert hooks.notes() == ["True True"]


def test_a_resumed_build_keeps_late_modes_and_what_was_collected(site, hooks):
    option = hooks("""
        SEEN = []
        def pre_run_shell_cmd_hook(cmd, **kwargs): note(cmd.split()[0])
        def post_install_hook(self): SEEN.append(self.name)
        def post_permissions_hook(self): os.chmod(self.installdir + '/word', 0o400)
        def post_easyblock_hook(self): assert os.path.exists(__file__ + '.go')
        def end_hook(): note(*SEEN)
    """)
    site.build(recipe := patched(site), option, status=1)
    assert hooks.notes()[:2] == ["tar", "patch"]
    (site.root / "hooks.py.go").touch()
    site.build(recipe, option, "--resume")
    assert hooks.notes() == ["a"]
    assert stat.S_IMODE((site.installed("a") / "word").stat().st_mode) == 0o400


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("eb"), reason="needs EasyBuild on PATH")
def test_a_package_that_goes_to_eb_shares_the_variables_too(site, hooks):
    option = hooks("""
        SEEN = []
        def parse_hook(ec):
            if ec.name == 'b': ec.rawtxt
        def post_install_hook(self): SEEN.append(self.name)
        def end_hook(): note(*SEEN)
    """)
    site.script("a")
    site.script("b", needs=["a"])
    env = {**os.environ, "EASYBUILD_ALLOW_USE_AS_ROOT_AND_ACCEPT_CONSEQUENCES": "1"}
    site.build(site.script("c", needs=["b"]), option, env=env)
    assert hooks.notes() == ["a b c"]
