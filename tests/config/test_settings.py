import argparse
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from stoker.cli.main import main
from stoker.cli.options import add_settings, read_settings
from stoker.config.easybuild.table import eb_options
from stoker.config.table import GROUPS, OPTIONS
from stoker.errors import InputError
from stoker.settings import Settings
from stoker.system import machine


def settings_for(*words):
    parser = argparse.ArgumentParser()
    add_settings(parser, *GROUPS)
    return read_settings(parser.parse_args(words))


@pytest.fixture
def config(private_home):
    file = private_home / ".config/stoker/config.toml"
    file.parent.mkdir(parents=True)
    return file


def test_every_option_is_a_setting():
    assert {option.field for option in OPTIONS.values()} <= set(Settings.__struct_fields__)


def test_arguments_beat_variables_which_beat_files(config, monkeypatch):
    config.write_text('jobs = 3\nprefix = "/from/file"\nfilter-deps = ["a", "b"]\nrpath = false\n')
    monkeypatch.setenv("STOKER_JOBS", "5")
    monkeypatch.setenv("STOKER_PREFIX", "/from/variable")
    settings = settings_for("-j", "7", "--use-host", "GCC,Perl", "--use-host", "Python", "--memory", "1.5G")
    assert (settings.jobs, settings.memory, settings.rpath) == (7, 3 * 2**29, False)
    assert settings.software_dir == Path("/from/variable/software")
    assert (settings.filter_deps, settings.use_host) == (("a", "b"), ("GCC", "Perl", "Python"))
    assert settings_for("--rpath").rpath


def test_a_file_saved_on_windows_reads_the_same(config):
    config.write_bytes(b'\xef\xbb\xbf# site\r\nJobs = 3\r\nmodule_syntax = "tcl"\r\n')
    assert (settings_for().jobs, settings_for().module_syntax) == (3, "Tcl")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\nprefx = '/a'", r"config.toml:2: there is no setting 'prefx'\n  hint: did you mean 'prefix'"),
        ("jobs = 0", "config.toml:1: jobs is 0: expected a whole number from 1 up"),
        ("umask = 22", "three octal digits"),
        ("offline = 'maybe'", "expected true or false"),
        ("jobs = ", "cannot read the configuration: .*"),
    ],
)
def test_mistakes_are_named(config, text, message):
    config.write_text(text)
    with pytest.raises(InputError, match=message):
        settings_for()


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/job/step", {"job/cpu.max": "50000 100000", "job/step/cpu.max": "max 100000", "job/memory.max": "4096"}),
        (
            "4:cpu,cpuacct:/job\n3:memory:/job",
            {
                "cpu/job/cpu.cfs_quota_us": "100000",
                "cpu/job/cpu.cfs_period_us": "100000",
                "cpu/cpu.cfs_quota_us": "-1",
                "memory/job/memory.limit_in_bytes": "4096",
            },
        ),
    ],
    ids=["v2", "v1"],
)
def test_control_groups_limit_the_pool(tmp_path, monkeypatch, membership, files):
    for name, text in {"membership": membership, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr("os.sched_getaffinity", lambda _: set(range(8)))
    assert machine.usable_cores(tmp_path, tmp_path / "membership") == 1
    assert machine.usable_memory(tmp_path, tmp_path / "membership") == 4096
    assert machine.usable_cores(tmp_path, tmp_path / "none") == 8


@pytest.fixture
def easybuild_config(private_home):
    file = private_home / ".config/easybuild/config.cfg"
    file.parent.mkdir(parents=True)
    return file


def test_easybuilds_configuration_lies_below_stokers(config, easybuild_config, tmp_path, monkeypatch, capsys):
    for folder in ("first", "second"):
        (tmp_path / folder / "easybuild.d").mkdir(parents=True)
        (tmp_path / folder / "easybuild.d/site.cfg").write_text(f"[override]\ngroup = {folder}\noptarch = {folder}\n")
    monkeypatch.setenv("XDG_CONFIG_DIRS", f"{tmp_path}/first:{tmp_path}/second")
    easybuild_config.write_bytes(
        b"\xef\xbb\xbf[override]\r\nInstallPath = /apps\r\noptarch = user\r\nparallel = 3\r\numask = 002\r\n"
    )
    monkeypatch.setenv("EASYBUILD_UMASK", "027")
    monkeypatch.setenv("EASYBUILD_PARALLEL", "4")
    config.write_text("jobs = 5")
    settings = settings_for()
    assert (settings.group, settings.optarch, settings.umask, settings.jobs) == ("first", "user", 0o27, 5)
    assert settings.software_dir == Path("/apps/software")
    assert (settings.dependencies, settings.keep_going) == (True, True)
    assert main(["config", "--changed", "--json"]) == 0
    shown = json.loads(capsys.readouterr().out)["settings"]
    assert shown["umask"] == {"value": "027", "origin": "$EASYBUILD_UMASK"}
    assert shown["optarch"] == {"value": "user", "origin": f"{easybuild_config}:3"}
    assert "rpath" not in shown


def test_a_prefix_of_ones_own_never_installs_into_the_sites_folders(monkeypatch):
    monkeypatch.setenv("EASYBUILD_INSTALLPATH_SOFTWARE", "/apps/software")
    monkeypatch.setenv("EASYBUILD_SOURCEPATH", "/apps/sources")
    settings = settings_for("--prefix", "/mine")
    assert (settings.software_dir, settings.sources) == (Path("/mine/software"), (Path("/apps/sources"),))


@pytest.mark.parametrize(
    ("line", "stopped"),
    [
        ("fixed-installdir-naming-scheme = no\nmodule-naming-scheme = HierarchicalMNS", {"list", "fetch", "build"}),
        ("try-software-name = x", {"fetch", "build"}),
        ("use-f90cache = /cache", {"build"}),
        ("dry-run = yes", {"build"}),
        ("job-backend = GC3Pie\ngithub-user = me\nmodule-naming-scheme = EasyBuildMNS", set()),
    ],
)
def test_what_cannot_be_honoured_stops_the_commands_that_it_bears_on(site, easybuild_config, capsys, line, stopped):
    easybuild_config.write_text(f"[config]\n{line}")
    site.prefix.mkdir()
    recipe, name = str(site.recipes / site.script("one")), line.split()[0]
    prefix = ["--prefix", str(site.prefix)]
    commands = (["show", recipe], ["list", *prefix], ["fetch", recipe, *prefix], ["build", "-n", recipe, *prefix])
    assert {words[0] for words in commands if main(words)} == stopped
    assert capsys.readouterr().err.replace("disable-", "").count(f"does not support --{name}") == len(stopped)
    assert main([*commands[-1], "--ignore-easybuild", name]) == 0


def test_without_easybuilds_configuration_its_reader_is_not_imported():
    script = "import sys, argparse, stoker.cli.options as o; o.read_settings(argparse.Namespace()); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"stoker.cli.eb", "configparser"} & set(modules)


def test_the_manual_lists_every_setting_and_every_option_of_eb():
    docs = Path(__file__).parents[2] / "docs"
    rows = re.findall(r"^\| `([a-z0-9-]+)` \| .* \| (.*) \|$", (docs / "configuration.md").read_text(), re.MULTILINE)
    assert dict(rows) == {name: option.help for name, option in OPTIONS.items()}
    named = set(re.findall(r"`(?:--)?([a-z0-9-]+)`", (docs / "from-easybuild.md").read_text()))
    assert {name for name, option in eb_options().items() if option.use != "refused"} <= named


def test_a_misspelt_variable_is_refused_and_a_scripts_own_is_not(monkeypatch):
    monkeypatch.setenv("STOKER_REQUIREMENT", "stoker")
    assert settings_for("-j", "3").jobs == 3
    monkeypatch.setenv("STOKER_PREFX", "/a")
    with pytest.raises(InputError, match="did you mean STOKER_PREFIX"):
        settings_for()


def test_an_upstream_prefix_stands_for_its_modules(tmp_path):
    (modules := tmp_path / "site/modules/all").mkdir(parents=True)
    words = ("--upstream", str(tmp_path / "site"), "--upstream", str(tmp_path))
    assert settings_for(*words).upstream == (modules, tmp_path)
