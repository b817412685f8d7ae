"""`build_option` gives what EasyBuild's gives for the same command line."""

import pytest

from stoker.api.eb.session import eb_settings
from stoker.cli.eb.words import parse_words
from stoker.config.easybuild.standing import read_configuration
from stoker.site.interface.build_options import offered_options, option_value
from tests.site.interface.test_functions import easybuilds, needs_real_eb

MANY = """--force --terse --debug --parallel=3 --max-parallel=2 --hide-deps=a --hide-toolchains=b,c --umask=022
    --optarch=GCC:GENERIC;Intel:xHost --cuda-compute-capabilities=8.0,9.0 --rpath-override-dirs=/a:/b
    --accept-eula-for=CUDA --filter-env-vars=A --skip-test-step --disable-cleanup-builddir --sticky-bit --job-cores=2
    --rpath-filter=/x.* --disable-trace --sysroot=/ --minimal-toolchains -D"""


def ours(words):
    settings = eb_settings(read_configuration(parse_words(words)[0], ()), [])
    return {key: option_value(key, settings) for key in offered_options()}


def test_options_that_settings_merge_are_told_apart():
    found = ours(MANY.split())
    assert (found["force"], found["rebuild"], found["parallel"], found["dry_run"]) == (True, False, 3, True)
    assert (found["hide_deps"], found["hide_toolchains"]) == (["a"], ["b", "c"])
    assert (found["optarch"], found["rpath_override_dirs"]) == ({"GCC": "GENERIC", "Intel": "xHost"}, "/a:/b")


@pytest.mark.slow
@needs_real_eb
@pytest.mark.parametrize(
    "words", ["", "--rebuild --hide-deps=a --optarch=", "--module-only", "--skip --suffix-modules-path=", "-x", MANY]
)
def test_each_is_easybuilds(tmp_path, words):
    words = ["--optarch=GENERIC", "--filter-deps=zlib", f"--robot-paths={tmp_path}", *words.split()]
    source = "from easybuild.tools.config import build_option\n"
    source += f"def observations():\n    return {{key: build_option(key) for key in {offered_options()!r}}}"
    theirs = easybuilds(source, tmp_path, *words)
    assert ours([*words, f"--hooks={tmp_path / 'hooks.py'}"]) == theirs
