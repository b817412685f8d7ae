"""`stoker pydeps`, against an index on this machine."""

import ast
import hashlib
import io
import json
import os
import tarfile
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stoker.authoring.pydeps.archives import read_archive
from stoker.authoring.pydeps.listing import ExtensionEntry, _dependencies_first
from stoker.cli.main import main
from stoker.errors import StokerError
from tests.builders.python.python_projects import NEEDS_PYTHON, add_python, needs_pip, project, with_module


class LocalIndex:
    def __init__(self, root):
        self.root = root

    def add(self, name, version, *requires, kinds=("sdist", "py3-none-any"), module=None, more="", link="", files=()):
        metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{more}"
        metadata += "".join(f"Requires-Dist: {each}\n" for each in requires)
        code = {f"{module or name.lower().replace('-', '_')}/__init__.py": ""}
        for kind in kinds:
            if kind == "sdist":
                self.put(name, f"{name}-{version}.tar.gz", tarball({"PKG-INFO": metadata, **code, **dict(files)}), link)
            else:
                stem = f"{name.replace('-', '_')}-{version}"
                self.put(name, f"{stem}-{kind}.whl", wheel({f"{stem}.dist-info/METADATA": metadata, **code}), link)

    def put(self, name, filename, data, link=""):
        folder = self.root / name.lower().replace("_", "-")
        folder.mkdir(parents=True, exist_ok=True)
        (folder / filename).write_bytes(data)
        with (folder / "index.html").open("a") as page:
            page.write(f'<a href="{filename}#sha256={hashlib.sha256(data).hexdigest()}" {link}>{filename}</a>\n')


def tarball(files):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w:gz") as tar:
        for name, text in files.items():
            entry = tarfile.TarInfo(f"top/{name}")
            entry.size = len(text.encode())
            tar.addfile(entry, io.BytesIO(text.encode()))
    return data.getvalue()


def wheel(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return data.getvalue()


@pytest.fixture
def index(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("PIP_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_INDEX_URL", (tmp_path / "simple").as_uri())
    return LocalIndex(tmp_path / "simple")


@pytest.fixture
def server(index, monkeypatch):
    """Serves the index over HTTP, and gives the paths that were asked for."""
    asked = []

    class Handler(SimpleHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(403) if self.path == "/secret/" else super().do_GET()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=index.root)) as running:
        threading.Thread(target=running.serve_forever, args=(0.01,)).start()
        monkeypatch.setenv("PIP_INDEX_URL", f"http://me:hunter2@127.0.0.1:{running.server_port}")
        yield asked
        running.shutdown()


@pytest.fixture
def pydeps(site, index, capsys):
    """For a recipe on Python 3.9, whose dependency has numpy 1.20 and whose build dependency has hatchling."""
    python = [("Python", "3.9.6")]

    def bundle(name, *extensions, **parameters):
        site.recipe(name, easyblock="PythonBundle", exts_list=[*extensions], **{"dependencies": python, **parameters})

    site.recipe(
        "Python", version="3.9.6", exts_defaultclass="PythonPackage", exts_list=[("setuptools", "60"), ("wheel", "1")]
    )
    bundle("SciPy-bundle", ("numpy", "1.20"))
    bundle("tools", ("hatchling", "1.0"))
    bundle("ours", ("pinned", "1.0"), dependencies=[("SciPy-bundle", "1.0")], builddependencies=[("tools", "1.0")])

    def run(*words, status=0, recipe="ours-1.0.eb"):
        got = main(["pydeps", recipe, *words, "--recipes", str(site.recipes), "--prefix", str(site.prefix)])
        run.out, run.err = capsys.readouterr()
        assert got == status, run.err
        if not status and "--json" not in words:
            run.entries = ast.literal_eval(run.out.partition("exts_list = ")[2])
            return [f"{name} {version}" for name, version, _ in run.entries]
        return None

    return run


def test_needs_come_first_and_what_is_provided_is_left_out(index, pydeps):
    index.add("app", "1.0", "Middle>=1", "numpy", "old; python_version<'3'", "new; python_version=='3.9'", "hatchling")
    index.add("Middle", "1.0", "base")
    for name in ("base", "new", "hatchling"):
        index.add(name, "1.0")

    names = pydeps("app")
    assert sorted(names) == ["Middle 1.0", "app 1.0", "base 1.0", "hatchling 1.0", "new 1.0"]
    assert names.index("base 1.0") < names.index("Middle 1.0") < names.index("app 1.0")
    checksum = hashlib.sha256((index.root / "app/app-1.0.tar.gz").read_bytes()).hexdigest()
    assert pydeps.entries[-1] == ("app", "1.0", {"checksums": [checksum]})
    assert "# numpy 1.20 comes from SciPy-bundle/1.0" in pydeps.out
    assert pydeps.err == ""


def test_the_newest_release_that_suits_the_stack_is_chosen(index, pydeps):
    index.add("app", "1.0", "numpy>=1")
    index.add("app", "2.0", "numpy>=2")
    index.add("app", "3.0", link='data-requires-python="&gt;=3.10"')
    index.add("app", "4.0", more="Requires-Python: >=3.10\n")
    index.add("app", "5.0", link="data-yanked")
    index.add("app", "6.0", kinds=["cp312-cp312-win_amd64"])
    index.add("app", "7.0rc1")
    index.add("numpy", "2.0")

    assert pydeps("app") == ["app 1.0"]
    assert pydeps("app==5.0") == ["app 5.0"]
    assert pydeps("app==2.0") == ["numpy 2.0", "app 2.0"]
    assert "numpy 2.0 shadows version 1.20 from SciPy-bundle/1.0" in pydeps.err


def test_a_version_that_the_recipe_has_is_kept_where_it_fits(index, pydeps):
    index.add("pinned", "1.0")
    index.add("pinned", "2.0")
    assert pydeps("pinned") == ["pinned 1.0"]
    assert pydeps("pinned>1") == ["pinned 2.0"]


def test_extras_also_of_a_provided_package(index, pydeps):
    index.add("app", "1.0", "numpy[fast]; extra=='more'", "absent; extra=='test'", more="Provides-Extra: more\n")
    index.add("numpy", "1.20", "turbo; extra=='fast'", "absent")
    index.add("turbo", "1.0")
    assert sorted(pydeps("app[more,misspelt]")) == ["app 1.0", "turbo 1.0"]
    assert "app 1.0 has no extra 'misspelt'" in pydeps.err


def test_file_names_and_module_names_that_the_defaults_would_miss(index, pydeps):
    index.add("google-auth", "1.0", kinds=["py2.py3-none-any"], module="google/auth")
    index.add("PyYAML", "1.0", kinds=["sdist"], module="lib/yaml", files={"tests/__init__.py": ""})

    pydeps("google.auth", "pyyaml")
    options = {name: {**options, "checksums": None} for name, _, options in pydeps.entries}
    template = "%(name)s-%(version)s-py2.py3-none-any.whl"
    assert options["google_auth"] == {"modulename": "google.auth", "source_tmpl": template, "checksums": None}
    assert options["PyYAML"] == {"modulename": "yaml", "checksums": None}
    assert "pyyaml 1.0 does not say what it needs" in pydeps.err


def test_an_old_source_archive_tells_through_its_egg_info(index, pydeps):
    requires = "base\n\n[:python_version<'3']\nabsent\n\n[test]\nabsent\n"
    files = {"src/python/app/app.egg-info/requires.txt": requires, "src/python/app/app.egg-info/top_level.txt": "ap\n"}
    index.add("app", "1.0", kinds=["sdist"], module="src/python/app/ap", files=files)
    index.add("base", "1.0")
    assert pydeps("app") == ["base 1.0", "app 1.0"]
    assert pydeps.entries[1][2]["modulename"] == "ap"


def test_build_tools_that_the_recipe_lacks_are_named(index, pydeps):
    tools = '[build-system]\nrequires = ["hatchling", "setuptools>=77", "maturin"]\n'
    index.add("plain", "1.0", files={"pyproject.toml": tools})
    index.add("compiled", "1.0", "plain", kinds=["sdist"], files={"pyproject.toml": tools})

    pydeps("compiled", "--json")
    listing = json.loads(pydeps.out)
    assert [entry["file"] for entry in listing["extensions"]] == ["plain-1.0-py3-none-any.whl", "compiled-1.0.tar.gz"]
    assert len(listing["warnings"]) == 2
    assert all("is built with setuptools>=77 (there is 60), maturin" in text for text in listing["warnings"])


def test_a_build_tool_among_the_recipes_own_extensions_counts(index, pydeps):
    index.add("app", "1.0", files={"pyproject.toml": '[build-system]\nrequires = ["pinned"]\n'})
    pydeps("app", "--json")
    assert json.loads(pydeps.out)["extensions"][0]["file"] == "app-1.0.tar.gz"


def test_a_wheel_may_keep_its_modules_in_its_data_folder(index, pydeps):
    index.add("libclang", "1.0", kinds=["py3-none-any"], module="libclang-1.0.data/platlib/clang")
    pydeps("libclang")
    assert pydeps.entries[0][2]["modulename"] == "clang"


def test_an_install_is_believed_before_its_recipe(site, index, pydeps):
    (site.installed("SciPy-bundle") / "lib/python3.9/site-packages/six-1.16.0.dist-info").mkdir(parents=True)
    assert pydeps("six") == []


def test_an_index_that_answers_in_json(index, pydeps):
    index.add("app", "1.0", kinds=["py3-none-any"])
    files = [
        {"filename": "app-1.0-py3-none-any.whl", "url": "app-1.0-py3-none-any.whl", "requires-python": None},
        {"filename": "app-2.0.tar.gz", "url": "app-2.0.tar.gz", "yanked": "broken", "core-metadata": {"sha256": "0"}},
        {"filename": "app-3.0'; import os #.tar.gz", "url": "app-3.0.tar.gz"},
    ]
    (index.root / "app/index.html").write_text(json.dumps({"files": files}))
    assert pydeps("app") == ["app 1.0"]


def test_failures_name_their_cause(site, index, pydeps):
    index.add("app", "1.0", "base<1")
    index.add("other", "1.0", "absent")
    index.add("base", "1.0")
    index.add("altered", "1.0", kinds=["sdist"])
    (index.root / "altered/altered-1.0.tar.gz").write_bytes(b"other bytes")
    for words, status, cause in [
        (["app"], 1, "no release for Python 3.9.6 meets all of these:\n  app 1.0 needs base<1"),
        (["other"], 1, "absent, which other 1.0 needs, is not in file:"),
        (["absent"], 2, "absent is not in file:"),
        (["altered"], 1, "but the index says"),
        (["app 1.0"], 2, "'app 1.0' does not name a Python package"),
        (["app; python_version ~= 'x'"], 2, "does not name a Python package"),
        (["app @ file:///app.whl"], 2, "must come from an index"),
    ]:
        pydeps(*words, status=status)
        assert cause in pydeps.err
    pydeps("base", status=2, recipe=site.recipe("plain"))
    assert "does not depend on Python" in pydeps.err


def test_over_http_a_large_wheel_is_not_downloaded_for_its_metadata(index, pydeps, server):
    compiled = f"py3-none-linux_{os.uname().machine}"
    index.add("app", "1.0", kinds=["sdist", compiled], link="data-core-metadata")
    (index.root / f"app/app-1.0-{compiled}.whl.metadata").write_text("Name: app\nRequires-Dist: base\n")
    index.add("base", "1.0")

    assert pydeps("app") == ["base 1.0", "app 1.0"]
    assert f"/app/app-1.0-{compiled}.whl" not in server
    pydeps("secret", status=1)
    assert "HTTP 403" in pydeps.err
    assert "hunter2" not in pydeps.err
    server.clear()
    pydeps("app", "--offline", status=2)
    assert server == []


@needs_pip
def test_the_printed_list_builds(site, index, capsys):
    add_python(site)
    for name, files in {
        "Top": project("Top", "import base", metadata="Requires-Dist: base\n"),
        "base": project("base"),
    }.items():
        site.tarball(name, files)
        index.put(name, f"{name}-1.0.tar.gz", (site.sources / f"{name}-1.0.tar.gz").read_bytes())
    recipe = site.recipe("ours", easyblock="PythonBundle", dependencies=NEEDS_PYTHON)

    listing = site.stoker("pydeps", recipe, "top", "--recipes", site.recipes).stdout
    site.build(site.recipe("ours", listing, easyblock="PythonBundle", dependencies=NEEDS_PYTHON))
    assert with_module(site, "ours/1.0", "python", "-c", "import top; print(top.base.__name__)") == "base"


@given(st.dictionaries(st.sampled_from("abcdef"), st.sets(st.sampled_from("abcdef"))))
def test_any_graph_is_ordered_and_only_cycles_are_cut(graph):
    def reaches(start, goal, seen=()):
        return start == goal or any(reaches(n, goal, (*seen, start)) for n in graph.get(start, ()) if n not in seen)

    order = _dependencies_first({n: ExtensionEntry(n, "1", "", "", None, tuple(sorted(graph[n] - {n}))) for n in graph})
    assert sorted(order) == sorted(graph)
    for name, needs in graph.items():
        assert all(order.index(need) < order.index(name) or reaches(need, name) for need in needs & graph.keys())


@given(st.sampled_from([".whl", ".tar.gz"]), st.integers(0, 400), st.binary(max_size=8), st.booleans())
def test_a_damaged_archive_is_read_or_refused(tmp_path_factory, ending, position, damage, cut):
    files = {"PKG-INFO": "Name: a\n", "a.dist-info/METADATA": "Name: a\n", "pyproject.toml": "[build-system]"}
    data = (wheel if ending == ".whl" else tarball)(files)
    path = tmp_path_factory.getbasetemp() / f"damaged{ending}"
    path.write_bytes(data[:position] + damage + (b"" if cut else data[position + len(damage) :]))
    try:
        assert read_archive(path).metadata.requires == ()
    except StokerError as error:
        assert path.name in str(error)
