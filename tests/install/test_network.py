"""Which commands get the network. The server is on the host's loopback, which a network namespace does not reach."""

import json
import os
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from stoker.builders.network import package_managers
from tests.builders.dry import recipe_of, trace
from tests.cli.eb.conftest import Eb


@pytest.fixture
def url(site):
    (served := site.root / "served").mkdir()
    (served / "data").write_text("fetched\n")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=served)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/data"
        server.shutdown()


def fetch(url):
    return f"curl -fsS --noproxy '*' {url}"


@pytest.fixture
def rust(site, url):
    """Its x.py downloads, and its other commands say whether they could."""
    return site.recipe(
        "Rust",
        easyblock="ConfigureMake",
        files={"x.py": f'{fetch(url)} > "$1" && echo "$GOPROXY" >> "$1"'},
        skipsteps=["configure"],
        build_cmd="sh ./x.py built #",
        install_cmd=f"cp built %(installdir)s && ({fetch(url)} || echo cut off) > %(installdir)s/other",
        sanity_check_paths={"files": ["built"], "dirs": []},
    )


def test_only_the_command_that_must_download_gets_the_network(site, rust, namespaces):
    assert json.loads(site.stoker("plan", rust, "--json").stdout)["steps"][0]["network"] == ["x.py"]
    assert "# with the network\n$ sh ./x.py" in site.build(rust, "--no-offline", "--dry-run").stdout
    site.build(rust, "--no-offline", env={**os.environ, "GOPROXY": "a mirror"})
    assert (site.installed("Rust") / "built").read_text() == "fetched\na mirror\n"
    assert (site.installed("Rust") / "other").read_text() == "cut off\n"


@pytest.mark.parametrize("with_cache", [False, True])
def test_offline_refuses_before_anything_is_built(site, rust, with_cache):
    (site.root / "cache").mkdir()
    done = site.build(site.script("first"), rust, *(["--cache", site.root / "cache"] * with_cache), status=2)
    assert "Rust/1.0 can't be built with --offline: `x.py` downloads" in done.stderr
    assert not site.installed("first").exists()


def test_offline_allows_an_exception_and_a_package_from_a_cache(site, rust):
    site.build(rust, "--allow-network", "Rust")
    assert site.stoker("cache", "push", "--cache", site.root / "cache", "Rust/1.0").returncode == 0
    assert site.stoker("remove", "Rust/1.0").returncode == 0
    assert site.states(rust, "--cache", site.root / "cache") == {"Rust/1.0": "cached"}


def test_stoker_eb_downloads_by_the_settings_that_a_variable_names(site, url):
    (site.root / ".curlrc").write_text(f'url = "{url}"\n')
    recipe = site.script("a", "curl -fsS --noproxy '*' > data")
    Eb(site, None)(recipe, env={"STOKER_OFFLINE": "0", "CURL_HOME": str(site.root)})
    assert (site.installed("a") / "data").read_text() == "fetched\n"


def test_stoker_eb_lets_any_command_download_unless_told_otherwise(site, url, namespaces):
    recipe = site.recipe(
        "a",
        easyblock="ConfigureMake",
        files={"configure": f"{fetch(url)} > data", "Makefile": f"all check install:\n\t{fetch(url)} >> data\n"},
        configure_cmd="sh configure",
        runtest="check",
        postinstallcmds=[f"{fetch(url)} >> data", "cp data %(installdir)s"],
        sanity_check_paths={"files": ["data"], "dirs": []},
        sanity_check_commands=[fetch(url)],
    )
    eb = Eb(site, None)
    eb(recipe, status=1)
    eb(recipe, status=1, env={"STOKER_OFFLINE": "0", "STOKER_ISOLATE_NETWORK": "1"})
    eb(recipe, env={"STOKER_OFFLINE": "0"})
    assert (site.installed("a") / "data").read_text() == "fetched\n" * 5


@pytest.mark.parametrize(
    ("command", "found"),
    [
        ("cd web && npm install -g x", ("npm install",)),
        ("./gradlew -p app build", ("gradlew",)),
        ("mvn clean package && stack setup", ("mvn", "stack setup")),
        ("krakenuniq-download --db DBDIR taxonomy", ("krakenuniq-download",)),
        ("bin/ufcg download -t minimum", ("ufcg download",)),
        ("mvn --version", ()),
        ("mvn -o package", ()),
        ("npm install --offline", ()),
        ("cp sbt.jar run-sbt bin", ()),
    ],
)
def test_package_managers_in_a_recipes_commands(command, found):
    assert package_managers(recipe_of("Bundle", postinstallcmds=[command]).package) == found
    runs = trace("Bundle", postinstallcmds=[command, "true"]).runs("post-install")
    assert [run.network for run in runs] == [bool(found), False]


def test_a_command_that_a_template_names_gets_the_network():
    done = trace("Bundle", name="KrakenUniq", sanity_check_commands=["%(namelower)s-download taxonomy"])
    assert [run.network for run in done.runs("sanity")] == [True]


def test_reframes_bootstrap_gets_the_network():
    script = {"preinstallopts": "./bootstrap.sh +docs && ", "use_pip": False}
    done = trace("PythonBundle", exts_list=[("pip", "21.3"), ("reframe", "3.9", script)])
    assert [run.network for run in done.runs("extensions") if " install " in run.command] == [False, True]
    assert done.build.context.spec.support.downloads
