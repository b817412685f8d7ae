"""Small uses of EasyBuild's interface, as a hooks file: each runs in a folder of its own, and all it did is noted.

EasyBuild's own answers are in probes.json. To record them again:

    PROBES_OUT=probes.json eb --hooks probes.py --prefix /p --optarch GENERIC --filter-deps zlib
"""

import contextlib
import io
import json
import os
import re
import tempfile

IMPORTS = """
import os, stat, pathlib
from easybuild.tools import LooseVersion as V, build_log as log, config, environment as env, filetools as ft
from easybuild.tools import modules, run, systemtools as st, utilities as ut
from easybuild.tools.build_log import EasyBuildError
from easybuild.framework.easyconfig.constants import EASYCONFIG_CONSTANTS
from easybuild.framework.easyconfig.easyconfig import letter_dir_for
"""
PROBES = r"""
V('1.10') > V('1.9'), V('1.0') == '1', V('1.0rc1') > '1.0', V('2023a') < '2023.1', '1.2' < V('1.10'), V('1a') < '1b'
V('1-2') < '1.2', V('1_1') < '1.1', V('1.0A') < '1.0a', V('1.a') < '1', V('1.-') < '1', V('1.2.3') != '1.2'
V('v1.2b-3').version, V('1.02').vstring, str(V('1.02')), repr(V('1')), V('').version, V('1..2').version
V('1.0rc1').is_prerelease('1.0', ['rc']), V('1.0').is_prerelease('1.0', ['rc'])
V('1.1rc').is_prerelease('1.0', ['rc'])
V('1.0-beta').is_prerelease(V('1.0'), ['-beta']), V('1.0a').is_prerelease('1.0', ['rc'])
str(EasyBuildError('a %s', 'b')), EasyBuildError('a%').msg, int(EasyBuildError('a', exit_code=3).exit_code)
log.print_msg('a %s', 1); log.print_msg('b%', prefix=False); log.print_msg('c', silent=True)
log.print_msg('a', newline=False); log.print_msg('b', stderr=True)
log.print_warning('a %s', 1); log.print_warning('b', silent=True)
log.print_msg('a', colour=1)
[config.build_option(name) for name in ('optarch', 'filter_deps', 'rpath', 'sysroot', 'force', 'terse', 'umask')]
[config.build_option(name) for name in ('cuda_compute_capabilities', 'accept_eula_for', 'hide_deps', 'module_only')]
config.install_path(), config.install_path('mod'), config.install_path('modules'), config.install_path('software')
config.build_path(), config.source_paths(), config.log_path(), config.get_module_syntax(), config.get_modules_tool()
config.get_module_naming_scheme(), config.ConfigurationVariables()['installpath']
config.install_path('other')
[modules.get_software_root_env_var_name(name) for name in ('a-b', 'c++', 'x.y', 'a_b', 'a b', 'C#')]
os.environ['EBROOTAMINB'] = '/x'; modules.get_software_root('a-b'), modules.get_software_root('a-b', with_env_var=True)
modules.get_software_root('no'), modules.get_software_root('no', True), modules.get_software_version('no')
os.environ['EBVERSIONA'] = '1'; os.environ['EBROOTA'] = ''; [f('a') for f in ROOT_AND_VERSION]
os.environ['EBROOTA'] = os.getcwd(); ft.write_file('lib/x', ''); os.symlink('lib', 'lib64'); LIBDIR('a')
os.environ['EBROOTA'] = os.getcwd(); ft.write_file('lib/x', ''); ft.write_file('lib64/y', ''); LIBDIR('a')
os.environ['EBROOTA'] = os.getcwd(); ft.write_file('lib/x', ''); ft.write_file('lib64/y.so', ''); LIBDIR('a')
os.environ['EBROOTA'] = os.getcwd(); ft.write_file('lib/x', ''); ft.write_file('lib64/y', ''); LIBDIR('a', False)
os.environ['EBROOTA'] = os.getcwd(); ft.write_file('lib/x', ''); ft.write_file('lib64/y', ''); LIBDIR('a', fs=['y'])
os.environ['EBROOTA'] = os.getcwd(); ft.write_file('lib64/x', ''); LIBDIR('a', full_path=True), LIBDIR('no')
os.environ['EBROOTA'] = os.getcwd(); LIBDIR('a'), LIBDIR('a', only_one=False)
env.setvar('A', 'b'); old = env.unset_env_vars(['A', 'NO']); gone = 'A' in os.environ; old, gone
env.restore_env_vars({'A': 'b', 'B': None}); os.environ['A'], 'B' in os.environ
env.setvar('A', 'b'); env.read_environment({'a': 'A', 'b': 'NO'})
env.read_environment({'b': 'NO'}, strict=True)
ft.read_file('f'), ft.read_file('f', mode='rb'), ft.read_file('no', log_error=False)
ft.read_file('no')
ft.write_file('x/y', 'a'); ft.write_file('x/y', b'b', append=True); ft.write_file('link', 'through')
ft.write_file('f', 'new', backup=True)
ft.write_file('f', 'new', always_overwrite=False)
ft.write_file('d', 'new')
ft.copy_file('f', 'x/y'); ft.copy_file('run', 'd'); ft.copy_file('link', 'z'); ft.copy_file('dead', 'dead2')
ft.copy_file('no', 'x')
ft.copy_file('f', 'f'); ft.copy_file('f', 'link')
ft.copy_file('f', 'new/')
ft.copy_file('d', 'x')
ft.copy_file('run', 'f'); ft.copy_file('dead', 'd')
ft.copy_files(['f', 'run'], 'x/y'); ft.copy_files([], 'z'); ft.copy_files(['f'], 'one', target_single_file=True)
ft.copy_files([], 'z', allow_empty=False)
ft.copy_dir('d', 'x/y'); ft.copy_dir('d', 'z', symlinks=True)
ft.copy_dir('d', 'd/e')
ft.write_file('x/k', ''); ft.copy_dir('d', 'x', dirs_exist_ok=True)
ft.copy(['f', 'd'], 'x'); ft.copy('link', 'y')
ft.copy('no', 'x')
ft.remove_file('f'); ft.remove_file('no'); ft.remove_file('dead'); ft.remove_dir('d'); ft.remove_dir('no')
ft.remove_file('d')
os.symlink('d', 'x'); ft.remove_dir('x')
ft.remove(['run', 'd']); ft.remove('link')
ft.remove('no')
ft.remove('dead')
ft.symlink('f', 'x'); ft.symlink('f', 'y', use_abspath_source=False); ft.symlink('f', 'x')
ft.symlink('run', 'link')
ft.symlink('run', 'f')
ft.symlink('f', 'link')
ft.symlink('f', 'no/x')
ft.mkdir('x'); ft.mkdir('x'); ft.mkdir('y/z', parents=True); ft.mkdir('s/t', parents=True, set_gid=True, sticky=True)
ft.mkdir('y/z')
ft.mkdir('f')
ft.change_dir('d'), ft.get_cwd(), ft.resolve_path('l')
ft.change_dir('no')
ft.move_file('f', 'x/y'); ft.move_file('run', 'd/g')
ft.move_file('f', 'd')
ft.move_file('no', 'x')
os.environ['PATH'] = os.getcwd(); ft.which('run'), ft.which('f'), ft.which('f', check_perms=False), ft.which('d')
os.environ['PATH'] = os.getcwd(); ft.which('run', retain_all=True), ft.which('no', retain_all=True)
ft.which('no', on_error='error')
ft.adjust_permissions('d', stat.S_IWGRP); ft.adjust_permissions('run', stat.S_IXOTH, add=False)
ft.adjust_permissions('d', 0o700, relative=False, onlydirs=True); ft.adjust_permissions('link', 0o7)
ft.adjust_permissions('d', 0o111, onlyfiles=True); ft.adjust_permissions('f', 0o1, onlydirs=True)
ft.adjust_permissions('d', 0o020, recursive=False)
ft.adjust_permissions('no', 0o020)
SUB('f', [(r'^o(.)', r'\1\1'), ('w', 'W'), ('nn', 'x')])
SUB(['link', 'run'], [('e$', 'E')], backup=False)
SUB('run', [('no', 'E')], backup='.b')
SUB('f', [('no', 'E')], on_missing_match='error')
SUB('f', [('no', 'E'), ('one', '1')], on_missing_match='error')
SUB('f', [('no', 'E'), ('one', '1')], on_missing_match='error', match_all=True)
SUB('f', [('e\nt', '-'), ('^w', 'W')], single_line=False)
SUB('f', [('^t', 'T'), ('e$', 'E')], single_line=False)
SUB('f', [('$', '!'), (r'\s+', '_')])
ft.write_file('f', b'a\r\n\xff\n'); SUB('f', [('a', 'b')], backup=False)
ft.write_file('f', b'a\r\nb\r'); SUB('f', [('a', 'b')], backup=False)
SUB(['f', 'run'], [('one', '1')], on_missing_match='error', backup='')
os.symlink('d', 'x'); ft.copy('x', 'y'); ft.remove('x')
ft.symlink('g', 'd/l', use_abspath_source=False)
SUB('no', [('a', 'b')])
SUB('f', [])
ft.compute_checksum('f'), ft.compute_checksum('f', 'size'), ft.compute_checksum('f', checksum_type='sha512')[:9]
ft.back_up_file('f'), ft.back_up_file('run', backup_extension='x', hidden=True), ft.back_up_file('d/g', '')
ft.convert_name('a-b+c.d'), ft.convert_name('a-b', upper=True), ft.is_readable('f'), ft.is_readable('no')
ft.find_glob_pattern('r*'), ft.find_glob_pattern('no*', fail_on_no_match=False), ft.expand_glob_paths(['r*', 'f'])
ft.find_glob_pattern('d*')
ft.expand_glob_paths(['no*'])
ft.dir_contains_files('d'), ft.dir_contains_files('d/e'), ft.dir_contains_files('d', recursive=False)
SH('echo a; echo b >&2'), SH('echo a; echo b >&2; exit 3', split_stderr=True, fail_on_error=False)
SH('cat; pwd', stdin='x', work_dir='d'), SH('echo $A$HOME', env={'A': 'b'})
SH('echo ${BASH_VERSION:+bash}; printf "\\377a\\r\\n"'), SH('  true \n')
SH('exit 3')
SH('true', work_dir='no')
run.run_cmd('echo a; echo b >&2', log_all=True), run.run_cmd('true', simple=True), run.run_cmd('cat', inp='x')
run.run_cmd('exit 3', log_ok=False), run.run_cmd('exit 3', log_ok=False, simple=True), run.run_cmd('pwd', path='d')
run.run_cmd('exit 3')
st.det_parallelism(3), st.det_parallelism(par=8, maxpar=2), st.det_parallelism('4'), st.get_shared_lib_ext()
st.X86_64, st.AARCH64, st.POWER, st.RISCV64, st.AMD, st.INTEL, st.get_os_type()
[letter_dir_for(name) for name in ('Abc', '3d', '*', '_x')]
ut.nub([2, 1, 2]), ut.flatten([[1], [2, [3]]]), EASYCONFIG_CONSTANTS['SYSTEM'][0]
"""
SHORTHANDS = """
SUB, LIBDIR = ft.apply_regex_substitutions, modules.get_software_libdir
ROOT_AND_VERSION = modules.get_software_root, modules.get_software_version
def SH(*args, **kwargs):
    done = run.run_shell_cmd(*args, hidden=True, **kwargs)
    return done.cmd, done.exit_code, done.output, done.stderr, str(done.work_dir)
"""


def _furnish():
    os.makedirs("d/e")
    for name, text in (("f", "one\ntwo\n"), ("run", "true\n"), ("d/g", "g")):
        with open(name, "w") as file:
            file.write(text)
    os.chmod("run", 0o755)
    for link, target in (("link", "f"), ("dead", "nowhere"), ("d/l", "g")):
        os.symlink(target, link)


def _tree(top):
    found = {}
    for folder, folders, files in os.walk(top):
        for path in (os.path.join(folder, name) for name in folders + files):
            name = os.path.relpath(path, top)
            if os.path.islink(path):
                found[name] = f"-> {os.readlink(path)}"
            elif os.path.isdir(path):
                found[name] = f"{os.stat(path).st_mode & 0o7777:o}"
            else:
                with open(path, "rb") as file:
                    found[name] = f"{os.stat(path).st_mode & 0o7777:o} {file.read()!r}"
    return found


def _observe(probe, names, top):
    _furnish()
    before, out, err = _tree(top), io.StringIO(), io.StringIO()
    *statements, last = re.split(r"; (?=(?:[^']*'[^']*')*[^']*$)", probe)
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        try:
            exec("\n".join(statements), names)
            result = repr(eval(last, names))
        except Exception as error:
            result = f"raises {type(error).__name__}"
    after = _tree(top)
    changes = {name: after.get(name) for name in sorted({*before, *after}) if before.get(name) != after.get(name)}
    printed = [out.getvalue(), err.getvalue()] if "log.print" in probe else []
    return re.sub(r"\d{14}_\d+", "TIME", f"{result} {changes or ''} {printed or ''}".strip().replace(top, "."))


def observations():
    names, seen = {}, {}
    exec(IMPORTS + SHORTHANDS, names)
    variables, start, umask = dict(os.environ), os.getcwd(), os.umask(0o022)
    for probe in PROBES.strip().splitlines():
        with tempfile.TemporaryDirectory() as top:
            os.chdir(top)
            seen[probe] = _observe(probe, dict(names), os.getcwd())
            os.chdir(start)
            os.environ.clear()
            os.environ.update(variables)
    os.umask(umask)
    return seen


def start_hook():
    seen = observations()
    with open(os.environ["PROBES_OUT"], "w") as file:
        print(json.dumps(seen, indent=1), file=file)
