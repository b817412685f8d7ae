import json

import pytest

PASSWORD = "hunter2,0123456789"
URL = f"https://me:{PASSWORD}@files.invalid/folder"


@pytest.mark.parametrize("words", [["config"], ["config", "--json"], ["config", "--link-audit", URL]])
def test_a_password_in_a_setting_is_not_printed(stoker, words):
    done = stoker(*words, "--mirrors", URL, "--cache", URL, f"--slurm-options=--comment={URL}")
    assert "files.invalid" in done.stdout + done.stderr
    assert not any(half in done.stdout + done.stderr for half in PASSWORD.split(","))


@pytest.mark.parametrize("command", ["show", "search"])
def test_json_is_valid_in_an_ascii_locale(site, stoker, monkeypatch, command):
    for name, value in {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}.items():
        monkeypatch.setenv(name, value)
    site.recipe("toy", description="café \N{ROCKET}")
    answer = json.loads(
        stoker(command, "toy-1.0.eb" if command == "show" else "toy", "--recipes", site.recipes, "--json").stdout
    )
    assert answer.get("matches", [answer])[0]["description"] == "café \N{ROCKET}"


def test_a_token_that_a_recipe_reads_is_not_shown(site, stoker, monkeypatch):
    monkeypatch.setenv("SITE_TOKEN", "s3cr3t-value")
    name = site.recipe("toy", "import os\npostinstallcmds = ['login ' + os.getenv('SITE_TOKEN')]")
    shown = stoker("show", site.recipes / name, "--parameters", "--json").stdout
    assert json.loads(shown)["parameters"]["postinstallcmds"] == ["login [removed]"]
