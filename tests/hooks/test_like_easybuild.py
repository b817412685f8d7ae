"""Each of these also runs with EasyBuild itself."""

from stoker.hooks import names
from tests.cli.eb.conftest import made

EACH = "def {0}(self, *args, **kwargs): note({0!r}[:-5], self.name)\n"


def around(name, steps):
    return [f"{when}_{step} {name}" for step in steps.split() for when in ("pre", "post")]


def test_a_dependency_and_a_suffix_from_parse_hook_are_planned_and_built(eb, site, hooks):
    site.script("low")
    option = hooks("""
        def parse_hook(ec):
            if ec.name == 'top':
                ec['dependencies'].append(('low', '1.0'))
                ec['versionsuffix'] = '-' + os.environ['SITE_ARCH']
    """)
    eb.needs_variables()
    words, env = (site.script("top"), option), {"SITE_ARCH": "zen4"}
    listed = [line.split()[-1] for line in eb(*words, "-D", env=env).lines if line.startswith(" * ")]
    assert listed == ["low/1.0)", "top/1.0-zen4)"]
    eb(*words, env=env)
    assert '"low/1.0"' in site.module_file("top", "1.0-zen4").read_text()
    assert "top/1.0-zen4 is already installed" in eb(*words, env=env).stdout


def test_the_hooks_of_the_run_are_called_once(eb, site, hooks):
    option = hooks("""
        def start_hook(): note('start')
        def pre_build_and_install_loop_hook(ecs): note(*(each['full_mod_name'] for each in ecs))
        def post_build_and_install_loop_hook(ecs): note(*(result['success'] for _, result in ecs))
        def end_hook(): note('end')
        def fail_hook(error): note('fail', isinstance(error, EasyBuildError))
    """)
    site.script("low")
    top = site.script("top", needs=["low"])
    for words, expected in [
        (["-D"], ["start"]),
        ([], ["start", "low/1.0 top/1.0", "True True", "end"]),
        ([], ["start", "", "", "end"]),
    ]:
        eb(top, option, *words)
        assert hooks.notes() == expected
    eb(site.script("bad", "false"), option, status=1)
    assert hooks.notes() == ["start", "bad/1.0", "fail True"]
    eb("bad-1.0.eb", option, "--keep-going", status=1)
    assert hooks.notes() == ["start", "bad/1.0", "False", "end"]


def test_the_order_of_the_steps(eb, site, hooks):
    option = hooks("".join(map(EACH.format, sorted(names.IN_A_BUILD - {names.MODULE_WRITE}))))
    for name in ("part", "extra"):
        site.tarball(name, {f"{name}.txt": name})
    recipe = site.recipe(
        "kit",
        components=[("part", "1.0", {"easyblock": "Tarball", "sources": ["part-1.0.tar.gz"], "start_dir": "part-1.0"})],
        exts_defaultclass="Tarball",
        exts_list=[("extra", "1.0", {"install_type": "merge", "modulename": False})],
        sanity_check_paths={"files": ["part.txt"], "dirs": []},
    )
    eb(recipe, option)
    assert hooks.notes() == [
        "pre_easyblock kit",
        *around("kit", "fetch ready extract patch prepare configure build test"),
        *["pre_install kit", *around("part", "patch configure build test install"), "post_install kit"],
        *["pre_extensions kit", *around("extra", "single_extension"), "post_extensions kit"],
        *around("kit", "postiter postproc sanitycheck cleanup module permissions package"),
        "post_easyblock kit",
    ]
    eb(recipe, option, "--module-only", "--rebuild")
    steps = around("kit", "ready prepare postiter sanitycheck module")
    assert hooks.notes() == ["pre_easyblock kit", *steps, "post_easyblock kit"]
    eb(recipe, option, "--sanity-check-only")
    assert hooks.notes() == ["pre_easyblock kit", *around("kit", "sanitycheck"), "post_easyblock kit"]


def test_steps_change_options_variables_files_and_the_module(eb, site, hooks):
    option = hooks("""
        from easybuild.tools.filetools import write_file
        from easybuild.tools.run import run_shell_cmd
        STATE = {}
        def start_hook():
            STATE['word'] = 'started'
            os.environ['FROM_START'] = 'a'
        def parse_hook(ec):
            ec.mark = 'parsed'
        def post_prepare_hook(self):
            os.environ['FROM_STEP'] = 'b'
            self.seen = os.path.basename(os.getcwd())
        def pre_install_hook(self):
            self.cfg.update('preinstallopts', 'echo $FROM_START $FROM_STEP > %(installdir)s/variables &&')
            self.cfg['postinstallcmds'].append('false')  # a copy
        def post_install_hook(self):
            said = run_shell_cmd('echo $FROM_STEP').output.strip()
            words = [STATE['word'], self.cfg.mark, self.seen, said, str(hasattr(self, 'mark'))]
            write_file(os.path.join(self.installdir, 'words'), ' '.join(words))
        def pre_module_hook(self):
            self.cfg.update('modextravars', {'WHERE': '%(installdir)s/x'})
        def module_write_hook(self, path, text):
            return text + '\\nsetenv("WRITTEN", "yes")\\n'
    """)
    eb(made(site, "a"), option)
    assert (site.installed("a") / "variables").read_text() == "a b\n"
    assert (site.installed("a") / "words").read_text() == "started parsed a-1.0 b False"
    eb(site.script("b", 'echo "$WRITTEN $WHERE" > seen', needs=["a"]))
    assert (site.installed("b") / "seen").read_text() == f"yes {site.installed('a')}/x\n"


def test_a_step_sees_dependencies_as_dicts(eb, site, hooks):
    option = hooks("""
        def pre_configure_hook(self):
            for each in self.cfg.dependencies(): note(each['name'], each['full_mod_name'], each['build_only'])
    """)
    site.script("low")
    site.script("tool")
    eb(site.script("top", needs=["low"], builddependencies=[("tool", "1.0")]), option)
    assert hooks.notes() == ["tool tool/1.0 True", "low low/1.0 False"]


def test_a_hook_may_replace_a_command(eb, site, hooks):
    option = hooks("""
        def pre_run_shell_cmd_hook(cmd, **kwargs):
            if 'echo old' in cmd: return cmd.replace('echo old', 'echo new')
        def post_run_shell_cmd_hook(cmd, **kwargs):
            if 'echo new' in cmd: note(kwargs['exit_code'], kwargs['shell_cmd_result'].output.strip())
    """)
    eb(site.script("a", "echo old | tee word"), option)
    assert (site.installed("a") / "word").read_text() == "new\n"
    assert hooks.notes() == ["0 new"]


def test_how_update_adds_to_each_kind_of_value(eb, site, hooks):
    option = hooks("""
        def parse_hook(ec):
            ec.update('buildopts', 'x')
            ec.update('buildopts', ['x', 'y'], allow_duplicate=False)
            ec.update('skipsteps', 'test')
            ec.update('skipsteps', ['test', 'build'], allow_duplicate=False)
            ec.update('modextravars', {'A': '%(version)s'})
            note([ec['buildopts'], ec['skipsteps'], ec['modextravars'], ec.get('nope', 3), 'runtest' in ec])
            for fault in (lambda: ec['nope'], lambda: ec.update('runtest', 'x')):
                try: fault()
                except EasyBuildError: note('refused')
    """)
    eb(site.script("a"), option, "-D")
    assert hooks.notes()[:3] == ["[' x  y ', ['test', 'build'], {'A': '%(version)s'}, 3, True]", "refused", "refused"]
