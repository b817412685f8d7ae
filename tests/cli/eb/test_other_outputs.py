"""Options that write something else than an install, and the rarer parameters and settings."""

import grp
import json
import os
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stoker.errors import InputError
from stoker.sources.headers import read_headers
from tests.cli.eb.conftest import made, with_extensions


def test_the_graph_tells_build_dependencies_from_others(stoker_eb, site, chain):
    stoker_eb(chain, "--dep-graph=graph.dot")
    edges = re.findall(r'"(\w+)" -> "(\w+)"( \[)?', (site.root / "graph.dot").read_text())
    assert sorted(edges) == [("mid", "low", ""), ("top", "mid", ""), ("top", "tool", " [")]
    assert not site.installed("low").exists()


def test_a_script_sets_up_the_build_and_is_not_overwritten(eb, site, chain):
    eb(chain, "--dump-env-script")
    assert re.findall("module load (.*)", (site.root / "top-1.0.env").read_text()) == ["tool/1.0", "mid/1.0"]
    assert "top-1.0.env" in eb(chain, "--dump-env-script", status=1).stderr


def test_a_test_report_names_what_failed_and_holds_no_secret(stoker_eb, site):
    env = {"API_TOKEN": "s3cr3t-of-the-site", "PRIVATE": "x", "SHOWN": "y"}
    words = site.script("a"), site.script("b", "false", needs=["a"]), "--test-report-env-filter=^PRIV"
    stoker_eb("--dump-test-report=new/report.md", site.script("a"), env=env)
    assert "**SUCCESS** _a-1.0.eb_" in (site.root / "new/report.md").read_text()
    stoker_eb("--dump-test-report", "--rebuild", *words, env=env, status=1)
    text = (site.root / "test_report.md").read_text()
    assert re.findall(r"\*\*(\w+).* _(.*)_", text) == [("SUCCESS", "a-1.0.eb"), ("FAIL", "b-1.0.eb")]
    assert [word in text for word in ("s3cr3t", "PRIVATE", "SHOWN")] == [False, False, True]


def test_checksums_go_to_json_beside_the_others(eb, site):
    checksum, file = site.tarball("a", {"x": "x"}), site.recipes / "checksums.json"
    file.write_text(json.dumps({"other.tar": "0" * 64}))
    eb(site.recipe("a", easyblock="Tarball", sources=["a-1.0.tar.gz"]), "--inject-checksums-to-json")
    assert json.loads(file.read_text()) == {"a-1.0.tar.gz": checksum, "other.tar": "0" * 64}


def test_software_as_json(eb, site):
    site.script("a")
    said = eb("--list-software=detailed", "--output-format=json").stdout
    (entry,) = json.loads(said[said.index("[\n") :])
    assert (entry["name"], entry["toolchain"], entry["description"]) == ("a", "system", "a test")


def test_archived_recipes_count_on_request(eb, site):
    (archive := site.recipes / "__archive__/l/low").mkdir(parents=True)
    (site.recipes / site.script("low")).rename(archive / "low-1.0.eb")
    top = site.script("top", needs=["low"])
    eb(top, "-D", status=31)
    assert "low/1.0" in eb(top, "-D", "--consider-archived-easyconfigs").stdout


def test_folders_named_as_modules_need_the_flat_scheme(stoker_eb, site):
    words = site.script("a"), "-D", "--disable-fixed-installdir-naming-scheme"
    stoker_eb(*words)
    assert "fixed-installdir" in stoker_eb(*words, "--module-naming-scheme=HierarchicalMNS", status=2).stderr


@pytest.mark.parametrize("how", ["option", "parameter"])
def test_a_stop_after_the_install_leaves_no_module(eb, site, how):
    own = {"stop": "sanitycheck"} if how == "parameter" else {}
    eb(site.script("a", f"touch {site.root}/reached", **own), *([] if own else ["--stop=sanitycheck"]))
    assert (site.root / "reached").exists()
    assert not site.module_file("a").exists()


def test_an_installer_may_make_the_folder_itself(eb, site):
    makefile = "all:\n\t@true\ninstall:\n\tmkdir $(P) $(P)/bin $(P)/lib\n\ttouch $(P)/bin/x $(P)/lib/libx.a\n"
    recipe = made(site, "a", files={"Makefile": makefile}, dontcreateinstalldir=True)
    eb(recipe)
    eb(recipe, "--rebuild")
    assert (site.installed("a") / "bin/x").exists()


def test_a_recipe_with_skip_keeps_its_install(stoker_eb, site):
    stoker_eb(with_extensions(site, "first", skip=True))
    before = (site.installed("kit") / "first.txt").stat().st_mtime_ns
    assert "first is there already" in stoker_eb(
        with_extensions(site, "first", "second", skip=True), "--rebuild"
    ).output + "".join(log.read_text() for log in site.prefix.glob("logs/*/*.log"))
    assert (site.installed("kit") / "first.txt").stat().st_mtime_ns == before
    assert (site.installed("kit") / "second.txt").exists()


def test_a_header_goes_only_to_the_urls_that_match(stoker_eb, site):
    checksum, archive = site.tarball("a", {"x": "x"}), site.sources / "a-1.0.tar.gz"
    content, seen = archive.read_bytes(), []
    archive.unlink()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            seen.append((self.path, self.headers["Private-Token"]))
            self.send_response(302 if "private" in self.path else 200)
            self.send_header("Location", "/public")
            self.end_headers()
            self.wfile.write(b"" if "private" in self.path else content)

    (site.root / "headers").write_bytes(b"\xef\xbb\xbfPrivate-Token: s3cr3t\r\n")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/private"
        recipe = site.recipe("a", sources=[archive.name], source_urls=[url], checksums=[checksum])
        words = f"--http-header-fields-urlpat=^{url}::headers", f"--extra-source-urls={url}"
        try:
            stoker_eb(recipe, "--fetch", *words, env={"STOKER_OFFLINE": "0"})
        finally:
            server.shutdown()
    assert seen == [("/private/a-1.0.tar.gz", "s3cr3t"), ("/public", None)]


@given(st.lists(st.sampled_from(["a", "::", ":", " ", "(", "#", "é", "\0", "s3cr3t!", "/"]), max_size=8).map("".join))
def test_any_entry_gives_sound_headers_or_an_error(entry):
    try:
        headers = read_headers([entry])
    except InputError:
        return
    assert all(re.compile(pattern) and name.isascii() and value.isprintable() for pattern, name, value in headers)


def test_a_recipes_group_shuts_others_out(eb, site):
    group = grp.getgrgid(os.getgid()).gr_name
    eb(site.script("user", needs=["a"]), site.script("a", group=(group, "ask the help desk")))
    assert site.installed("a").stat().st_mode & 0o007 == 0
    assert f'userInGroup("{group}") ) then\n    LmodError("ask the help desk")' in site.module_file("a").read_text()


def test_perl_is_configured_for_a_sysroot(stoker_eb, site):
    (root := site.root / "sysroot").mkdir()
    said = stoker_eb(site.recipe("Perl", easyblock=None, files={"x": ""}), "-x", f"--sysroot={root}").stdout
    assert f"-Dsysroot={root} -Dlocincpth={root}/usr/include" in said


def test_a_new_cmake_searches_the_sysroot(eb, site):
    (root := site.root / "sysroot").mkdir()
    paths = "list(APPEND CMAKE_SYSTEM_PREFIX_PATH\n  /usr /\n)\n"
    paths += "list(APPEND CMAKE_SYSTEM_LIBRARY_PATH\n  /usr/lib/X11\n)\n"
    site.tarball("cmake", {"Modules/Platform/UnixPaths.cmake": paths, "README": ""})
    recipe = site.recipe("CMake", easyblock=None, sources=["cmake-1.0.tar.gz"])
    eb(recipe, f"--sysroot={root}", "--stop=patch")
    (file,) = site.prefix.rglob("UnixPaths.cmake")
    found = [word.removeprefix(str(root)).strip("/") for word in file.read_text().split() if word.startswith(str(root))]
    assert found == ["usr", "", "usr/lib64", "usr/lib", "lib64", "lib", "usr/lib/X11"]


def test_the_help_lists_documentation_and_contacts(eb, site):
    eb(site.script("a", docpaths=["doc"], upstream_contacts=["x", "y"], site_contacts="desk"))
    lines = [
        " - Documentation:",
        "    - $EBROOTA/doc",
        " - Upstream contacts:",
        "    - x",
        "    - y",
        " - Site contact: desk",
    ]
    assert "\n".join(["example.org", *lines]) in site.module_file("a").read_text()
