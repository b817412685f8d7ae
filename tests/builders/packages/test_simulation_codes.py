"""What the builders of simulation codes make of the answers that only a real build gives."""

import random
import re

import pytest
from msgspec.structs import replace

from stoker.builders import Completed, Run, StokerError
from stoker.builders.science.make_variables import assign, extend
from stoker.lifecycle.registry import files_needed
from stoker.testing import DryBuild
from stoker.testing.dry_build import toolchain_packages
from tests.builders.dry import recipe_of

FOSS = {"name": "foss", "version": "2024a"}
CTEST = """{}% tests passed, {} tests failed out of 100

The following tests FAILED:
\t 12 - system--ph_metal (Failed)
\t 40 - system--pw_scf (Timeout)
"""
WRF_MENU = """
  1. (serial)   2. (smpar)   3. (dmpar)   4. (dm+sm)   PGI (pgf90/gcc)
 32. (serial)  33. (smpar)  34. (dmpar)  35. (dm+sm)   GNU (gfortran/gcc)
 58. (serial)  59. (smpar)  60. (dmpar)  61. (dm+sm)   GCC (gfortran/gcc): Aarch64
"""


def commands_of(easyblock, outputs, settings=None, **parameters):
    """A dry run whose builder takes it for real. `outputs` has what the commands with some words in them print."""
    runs = []

    def answer(action):
        if not isinstance(action, Run):
            return None
        runs.append(action)
        return Completed(0, next((output for words, output in outputs.items() if words in action.command), ""))

    recipe = recipe_of(easyblock, toolchain=FOSS, **parameters)
    dry = DryBuild(recipe, answer=answer, also_loaded=toolchain_packages(recipe), **(settings or {}))
    dry.build.package.context = replace(dry.build.context, dry_run=False)
    dry.run()
    return runs


def edited(text, replacement):
    return re.sub(*replacement, text, flags=re.MULTILINE)


def test_a_makefile_gets_any_value_as_it_is_and_keeps_its_other_lines():
    choose = random.Random(15)
    for _ in range(200):
        value = "".join(choose.choices(r"\1g<>$()'\"&. -", k=8)) + "x"
        text = "CFLAGS_LOCAL = a\nCFLAGS =\nLIBS := b \\\n  c\nLAST = d\n"
        assert edited(text, assign("CFLAGS", value)) == text.replace("CFLAGS =", f"CFLAGS = {value}")
        assert edited(text, assign("LIBS", value)) == text.replace("b \\\n  c", value)
        assert edited(text, extend("LIBS", value)) == text.replace("  c", f"  c {value}")


@pytest.mark.parametrize(
    ("parameters", "complaint"),
    [
        ({}, "2 tests failed, more than test_suite_max_failed: system--ph_metal, system--pw_scf"),
        ({"test_suite_allow_failures": ["--ph_"]}, "1 tests failed.*: system--pw_scf"),
        ({"test_suite_max_failed": 2, "test_suite_threshold": 0.99}, "98 of 100 tests passed"),
    ],
)
def test_quantum_espresso_fails_beyond_what_its_recipe_allows(parameters, complaint):
    with pytest.raises(StokerError, match=complaint):
        commands_of("EB_QuantumESPRESSO", {"ctest": CTEST.format(98, 2)}, version="7.4", **parameters)


@pytest.mark.parametrize(
    ("settings", "parameters"),
    [({}, {"test_suite_allow_failures": ["--ph_"], "test_suite_max_failed": 1}), ({"ignore_test_failure": True}, {})],
)
def test_quantum_espresso_is_installed_with_allowed_failures(settings, parameters):
    runs = commands_of("EB_QuantumESPRESSO", {"ctest": CTEST.format(98, 2)}, settings, version="7.4", **parameters)
    assert runs[-1].command == "make install"


def test_a_suite_that_reports_nothing_has_not_passed():
    with pytest.raises(StokerError, match="0 of 0 tests passed"):
        commands_of("EB_QuantumESPRESSO", {}, version="7.2")


@pytest.mark.parametrize(("buildtype", "number"), [("serial", "32"), ("dmpar", "34"), ("dm+sm", "35")])
def test_wrf_reads_its_choice_from_the_menu(buildtype, number):
    parameters = {"version": "4.6", "buildtype": buildtype, "runtest": False, "dependencies": [("netCDF", "4")]}
    assert commands_of("EB_WRF", {"./configure": WRF_MENU}, **parameters)[1].stdin.split()[0] == number
    with pytest.raises(StokerError, match="configure offers nothing for gfortran"):
        commands_of("EB_WRF", {"./configure": WRF_MENU.replace("gfortran", "g95")}, **parameters)


def test_gromacs_is_not_patched_by_a_plumed_that_does_not_know_it():
    with pytest.raises(StokerError, match=r"no patch for gromacs-2024\.4"):
        commands_of("EB_GROMACS", {"-l": "gromacs-2023.5"}, version="2024.4", dependencies=[("PLUMED", "2.9")])


def test_the_cases_of_wien2k_are_no_scripts():
    recipe = recipe_of("EB_WIEN2k", version="24.1", toolchain=FOSS, runtest=False, tests=[("Salt", "", "", ["^:ENE"])])
    files = files_needed(DryBuild(recipe).build.context.spec)
    assert [file.filename for file in files] == ["demo-1.0.tar.gz", "Salt.struct"]
