"""What the snapshots and the twin builds of the vendors' builders don't show: licences, and bad input."""

from pathlib import Path

import pytest

from stoker.actions import Find, Probe, Read, Write
from stoker.errors import StokerError
from stoker.recipe.reading.reader import parse_recipe
from stoker.testing import DryBuild
from stoker.testing.dry_build import toolchain_packages
from tests.builders.test_snapshots import SNAPSHOTS


def dry(snapshot, changes, **details):
    file = SNAPSHOTS / f"{snapshot}.eb"
    recipe = parse_recipe(file.read_text(), str(file), changes, arch="x86_64")
    return DryBuild(recipe, also_loaded=toolchain_packages(recipe), **details)


def answers_of(build):
    (file,) = (action for action in build.run().actions(Write) if action.path.name == "silent.cfg")
    return dict(line.split("=", 1) for line in file.text.splitlines())


@pytest.mark.parametrize(
    ("changes", "env", "variable", "licence"),
    [
        ({}, {"INTEL_LICENSE_FILE": "1@other"}, "INTEL_LICENSE_FILE", "28518@licences.example.org"),
        (
            {"license_file": None, "license_server": "host", "license_server_port": 7},
            {},
            "INTEL_LICENSE_FILE",
            "7@host",
        ),
        ({"license_file": "/gone.lic"}, {"LM_LICENSE_FILE": "2@flex"}, "LM_LICENSE_FILE", "2@flex"),
    ],
)
def test_the_licence_reaches_the_installer(changes, env, variable, licence):
    def answer(action):
        return [] if isinstance(action, Find) and action.root == Path("/") else None

    build = dry("generic/intel_base", changes, env=env, answer=answer)
    assert answers_of(build)["ACTIVATION_LICENSE_FILE"] == build.env[variable] == licence


def test_a_serial_number_takes_the_place_of_the_file():
    answers = answers_of(dry("generic/intel_base", {"serial_number": "AB-12"}))
    assert (answers["ACTIVATION_SERIAL_NUMBER"], answers.get("ACTIVATION_LICENSE_FILE")) == ("AB-12", None)


def test_only_oneapi_has_an_agreement_to_accept():
    agreements = [dry("packages/imkl", {"version": v}).build.context.spec.support.eula for v in ("2020.4", "2021.4.0")]
    assert agreements == [None, "Intel-oneAPI"]


@pytest.mark.parametrize(
    ("snapshot", "changes", "answers", "cause"),
    [
        ("generic/intel_base", {}, {Read: "<Abbr>intel-other</Abbr>"}, "none of the components intel-checker"),
        ("generic/intel_base", {"components": ["("]}, {}, "bad regular expression"),
        ("packages/nvidia_compilers", {"default_cuda_version": None}, {}, "which CUDA"),
        ("packages/nvidia_compilers", {"module_add_nccl": True}, {}, "and not nccl"),
        ("packages/nvhpc", {"dependencies": [("nvidia-compilers", "25.1")]}, {}, "can't stand on"),
        ("packages/cudacompat", {}, {Probe: "470.42.01"}, "does not go with the driver 470.42.01"),
        ("packages/aocc", {"version": "9.0.0"}, {}, "needs clangversion"),
    ],
)
def test_what_cannot_work_is_refused_with_its_cause(snapshot, changes, answers, cause):
    with pytest.raises(StokerError, match=cause):
        dry(snapshot, changes, answer=lambda action: answers.get(type(action))).run()


def test_the_components_of_a_bundle_are_not_the_installer_s():
    component = ("intel-compilers", "2025.2.0", {"easyblock": "EB_intel_minus_compilers", "sources": ["c.sh"]})
    text = (SNAPSHOTS / "packages/intel_compilers.eb").read_text().replace("sources = ", "local_sources = ")
    text += f"easyblock = 'Bundle'\ncomponents = [{component}]\n"
    commands = DryBuild(parse_recipe(text, "/recipes/bundle.eb", arch="x86_64")).run().commands()
    assert "./c.sh -a --action install --silent --eula accept --install-dir /install" in commands
