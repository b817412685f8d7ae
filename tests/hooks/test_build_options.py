"""Hooks that read a toolchain's options and change build options. Those with `eb` also run with EasyBuild itself."""

import subprocess

GCCCORE = "toolchain = {'name': 'GCCcore', 'version': '13.1'}"
AROUND_PREPARE = """
    from easybuild.tools.config import update_build_option
    def pre_prepare_hook(self):
        if self.name == 'one':
            self.before = update_build_option({0!r}, {1!r})
    def post_prepare_hook(self):
        if self.name == 'one':
            note(update_build_option({0!r}, self.before), self.before)
"""


def compiled(site, command, **parameters):
    site.script("GCCcore", version="13.1", modextravars={"EBROOTGCC": "/usr"})
    return site.script("one", command, body=GCCCORE, **parameters), site.installed("one", "1.0-GCCcore-13.1")


def test_a_hook_puts_folders_first_in_the_rpath(eb, site, hooks):
    recipe, root = compiled(site, "echo 'int main(){}' | gcc -xc - -o program")
    eb(recipe, hooks(AROUND_PREPARE.format("rpath_override_dirs", "/first:/second")))
    assert hooks.notes() == ["/first:/second None"]
    assert "[/first:/second:" in subprocess.check_output(["readelf", "-d", root / "program"], text=True)


def test_a_hook_builds_for_any_cpu(eb, site, hooks):
    recipe, root = compiled(site, "echo $CFLAGS > flags")
    eb(recipe, hooks(AROUND_PREPARE.format("optarch", "GENERIC")))
    assert "-mtune=generic" in (root / "flags").read_text().split()


def test_a_generic_stack_gets_no_build_for_one_cpu(stoker_eb, site, hooks):
    recipe, root = compiled(site, "echo $CFLAGS > flags")
    option = hooks(AROUND_PREPARE.format("optarch", "march=native"))
    done = stoker_eb(recipe, option, "--optarch=GENERIC", status=1, env={"PATH": "/usr/bin:/bin"})
    assert "hooks.py:8: stoker does not offer" in done.output
    assert not (root / "flags").exists()


def test_a_hook_reads_the_toolchains_options_and_the_gpus(eb, site, hooks):
    recipe, _ = compiled(site, "touch x", toolchainopts={"pic": True})
    option = hooks("""
        def pre_configure_hook(self):
            options = self.toolchain.options
            note(options.get('pic'), options.get('usempi', 'none'), options['rpath'])
            if self.name == 'one':
                note(options['cstd'], options['openmp'], options['vectorize'], options['optarch'])
                note(self.cfg.get_cuda_cc_template_value('cuda_cc_cmake'))
    """)
    eb(recipe, option, "--cuda-compute-capabilities=8.0,9.0")
    assert hooks.notes() == ["None none True", "True none True", "None False None True", "80;90"]


def test_tcdeps_has_what_parse_hook_gave_the_toolchain(eb, site, hooks):
    recipe, _ = compiled(site, "touch x")
    site.script("low")
    option = hooks("""
        def parse_hook(ec):
            if ec.name == 'GCCcore':
                ec['dependencies'] = [('low', '1.0')]
            ec.parts = [each['name'] for each in ec.toolchain.tcdeps]
        def pre_configure_hook(self):
            note(self.name, self.cfg.parts, [each['version'] for each in self.toolchain.tcdeps])
    """)
    eb(recipe, option)
    assert hooks.notes() == ["low [] []", "GCCcore [] []", "one ['low'] ['1.0']"]
