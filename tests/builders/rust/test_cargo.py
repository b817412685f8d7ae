"""Cargo's builders, with the host's cargo and crates of our own."""

import hashlib
import io
import os
import shutil
import subprocess
import tarfile

import pytest

from stoker.actions import Probe, SetEnv, Unpack, Write
from stoker.errors import InputError
from stoker.lifecycle.registry import support_for
from stoker.settings import settings_under
from tests.builders.dry import recipe_of, trace
from tests.builders.python import python_projects

USERS_ENVIRONMENT = dict(os.environ)  # rustup finds its compilers by HOME, which the tests replace
COMMIT = "0123456789abcdef0123456789abcdef01234567"
URL = "https://example.org/team/shapes"
CRATES = [("six", "0.1.0"), ("square", "0.2.0", URL, COMMIT), ("line", "0.2.0", URL, COMMIT)]

# A workspace whose crates inherit from it, need each other, and read a file outside their own folder.
REPOSITORY = {
    "Cargo.toml": '[workspace]\nmembers = ["crates/*"]\n[workspace.package]\nversion = "0.2.0"\nedition = "2021"\n'
    '[workspace.dependencies]\nline = { path = "crates/line" }\n',
    "unit": "cm",
    "crates/line/Cargo.toml": '[package]\nname = "line"\nversion.workspace = true\n',
    "crates/line/src/lib.rs": 'pub const UNIT: &str = include_str!("../../../unit");\n',
    "crates/square/Cargo.toml": '[package]\nname = "square"\nversion.workspace = true\nedition.workspace = true\n'
    "[dependencies]\nline.workspace = true\n",
    "crates/square/src/lib.rs": 'pub fn area(side: u32) -> String { format!("{} {}", side * side, line::UNIT) }\n',
    "tests/broken/Cargo.toml": "[package",
}
LOCK = """version = 3
[[package]]
name = "area"
version = "1.0.0"
dependencies = ["six", "square"]
[[package]]
name = "line"
version = "0.2.0"
source = "git+{git}"
[[package]]
name = "six"
version = "0.1.0"
source = "registry+https://github.com/rust-lang/crates.io-index"
checksum = "{checksum}"
[[package]]
name = "square"
version = "0.2.0"
source = "git+{git}"
dependencies = ["line"]
"""


def pack(archive, top, files):
    with tarfile.open(archive, "w:xz") as tar:
        for path, text in files.items():
            entry = tarfile.TarInfo(f"{top}/{path}")
            entry.size = len(text)
            tar.addfile(entry, io.BytesIO(text.encode()))
    return hashlib.sha256(archive.read_bytes()).hexdigest()


@pytest.fixture
def project(site):
    """The files of a program that needs a crate of the registry and two from git. The host's Rust is a module."""
    if not (shutil.which("rustc") and shutil.which("cargo") and shutil.which("cc")):
        pytest.skip("needs cargo, rustc and cc")
    root = subprocess.check_output(["rustc", "--print", "sysroot"], env=USERS_ENVIRONMENT, text=True).strip()
    site.script("Rust", f"mkdir bin && ln -s {root}/bin/cargo {root}/bin/rustc {root}/bin/rustdoc bin")
    six = {"Cargo.toml": '[package]\nname = "six"\nversion = "0.1.0"\n', "src/lib.rs": "pub const SIX: u32 = 6;\n"}
    checksum = site.tarball("six", six, "0.1.0")
    pack(site.sources / "square-0.2.0-01234567.tar.xz", "shapes", REPOSITORY)
    return {
        "Cargo.toml": '[package]\nname = "area"\nversion = "1.0.0"\nedition = "2021"\n[dependencies]\nsix = "0.1"\n'
        f'square = {{ git = "{URL}", branch = "main" }}\n',
        "Cargo.lock": LOCK.format(git=f"{URL}?branch=main#{COMMIT}", checksum=checksum),
        "src/main.rs": 'fn main() { println!("{}", square::area(six::SIX)); }\n'
        "#[test]\nfn is_six() { assert_eq!(six::SIX, 6); }\n",
    }


def area_recipe(site, easyblock, **parameters):
    parameters = {"crates": CRATES, "builddependencies": [("Rust", "1.0")], **parameters}
    paths = {"files": ["bin/area"], "dirs": []}
    return site.recipe("area", easyblock=easyblock, sanity_check_paths=paths, **parameters)


def prints(site):
    return subprocess.run([site.installed("area") / "bin/area"], capture_output=True, text=True, check=True).stdout


def test_a_program_is_built_and_tested_with_registry_and_git_crates(site, project):
    site.build(area_recipe(site, "Cargo", files=project, lto="off", installopts="--locked"))
    assert prints(site) == "36 cm\n"
    assert "is_six ... ok" in site.log("area")
    assert "jobserver" not in site.log("area")  # Cargo complains if it can't join the pool


def test_without_sources_the_first_crate_is_the_package(site, project):
    files = {
        "Cargo.toml": '[package]\nname = "area"\nversion = "1.0.0"\nedition = "2021"\n[dependencies]\nsix = "0.1"\n',
        "src/main.rs": 'fn main() { println!("{}", six::SIX); }\n',
    }
    site.tarball("area", files, "1.0.0")
    site.build(area_recipe(site, "Cargo", crates=[("area", "1.0.0"), CRATES[0]], enable_tests=False))
    assert prints(site) == "6\n"


def test_a_crate_that_the_repository_lacks_is_named(site, project):
    recipe = area_recipe(site, "Cargo", files=project, crates=[*CRATES, ("circle", "0.2.0", URL, COMMIT)])
    assert "square-0.2.0-01234567.tar.xz has no crate circle" in site.build(recipe, status=1).output


def test_meson_finds_the_crates(site, project):
    if not (shutil.which("meson") and shutil.which("ninja")):
        pytest.skip("needs meson and ninja")
    project["meson.build"] = (
        "project('area')\ncustom_target(output: 'area', install: true, install_dir: 'bin', command: ['sh', '-c',\n"
        "'cargo build --manifest-path $0/Cargo.toml --target-dir . && cp debug/area .', meson.project_source_root()])\n"
    )
    site.build(area_recipe(site, "CargoMesonNinja", files=project), "--keep-env", "PATH")
    assert prints(site) == "36 cm\n"


# In front of the test's build backend: it puts the program's output into the Python module.
CALLS_CARGO = """import os, subprocess
assert os.environ["CARGO_BUILD_JOBS"].isdigit()
area = subprocess.check_output(["cargo", "run", "--locked"], text=True)
open("src/area.py", "w").write(f"print({area!r})")
"""


@python_projects.needs_pip
@pytest.mark.parametrize("easyblock", ["CargoPythonPackage", "CargoPythonBundle"])
def test_a_python_package_finds_the_crates(site, project, easyblock):
    python_projects.add_python(site)
    files = project | python_projects.project("area", **{"backend.py": CALLS_CARGO + python_projects.BACKEND})
    parts = (
        {"files": files} if "Package" in easyblock else {"exts_list": [python_projects.extension(site, "area", files)]}
    )
    needs = {"builddependencies": [("Rust", "1.0")], "dependencies": python_projects.NEEDS_PYTHON}
    site.build(site.recipe("area", easyblock=easyblock, crates=CRATES, **needs, **parts))
    assert site.stoker("run", "area/1.0", "--", "python", "-m", "area").stdout.strip() == "36 cm"


def exported(done):
    return {name: value for action in done.actions(SetEnv) for name, value in action.values.items()}


def test_commands():
    done = trace("Cargo", prebuildopts="X=1", buildopts="--features a", testopts="-- --quiet", given={"jobs": 4})
    assert done.commands() == [
        "X=1 cargo build --profile=release --tests --features a",
        "cargo test --profile=release -- --quiet",
        "cargo install --profile=release --root /install --path .",
    ]
    assert {run.pool for run in done.runs()} == {"make"}


def test_serial_debug_build_without_tests():
    done = trace("Cargo", enable_tests=False, maxparallel=1, toolchainopts={"debug": True}, lto="thin")
    assert done.commands("build") == ["cargo build --profile=dev -j 1"]
    assert done.commands("test") == []
    assert exported(done)["CARGO_PROFILE_DEV_LTO"] == "thin"


@pytest.mark.parametrize(("optarch", "cpu"), [("", "native"), ("-march=znver3", "znver3")])
def test_rust_is_compiled_for_the_sites_cpu(optarch, cpu):
    assert exported(trace("Cargo", given={"optarch": optarch}))["RUSTFLAGS"] == f"-C target-cpu={cpu}"


def test_a_repository_is_fetched_once_and_a_crate_keeps_its_checksum():
    done = trace("Cargo", crates=CRATES, checksums=[{"demo-1.0.tar.gz": "a" * 64}, {"six-0.1.0.tar.gz": "b" * 64}])
    unpacked = [action.source.filename for action in done.actions(Unpack)]
    assert unpacked == ["demo-1.0.tar.gz", "six-0.1.0.tar.gz", "square-0.2.0-01234567.tar.xz"]
    assert "b" * 64 in next(action.text for action in done.actions(Write) if action.path.parent.name == "six-0.1.0")


@pytest.mark.parametrize(("offline", "site_offline"), [(True, False), (False, False), (False, True)])
def test_cargo_has_the_network_only_if_recipe_and_site_allow_it(offline, site_offline):
    done = trace("Cargo", crates=CRATES, offline=offline, given={"offline": site_offline})
    online = not (offline or site_offline)
    assert {run.network for run in done.runs()} == {online}
    assert done.build.context.spec.support.network == (() if offline else ("cargo",))
    assert len(done.build.context.files) == (3 if offline else 1)
    assert bool(exported(done)["CARGO_NET_OFFLINE"]) == offline


def test_the_plan_refuses_an_unknown_lto(tmp_path):
    with pytest.raises(InputError, match="lto must be 'fat', 'thin' or 'off'"):
        support_for(recipe_of("Cargo", lto="yes"), None, settings_under(tmp_path))


def test_rust_itself_gets_an_rpath_where_it_links_with_its_own_lld():
    def answer(action):
        return "/usr/bin/ld\n/usr/bin/cc\n=ld" if isinstance(action, Probe) and "type -P" in action.command else None

    written = trace("EB_Rust", name="Rust", given={"answer": answer}).actions(Write)
    assert "-fuse-ld=lld" in next(file.text for file in written if file.path.name == "cc")


@pytest.mark.parametrize("easyblock", ["ConfigureMake", "EB_Rust"])
def test_rusts_own_build_gets_the_network(easyblock):
    done = trace(easyblock, name="Rust", build_cmd="./x.py build", install_cmd="./x.py install")
    assert [run.network for run in done.runs() if "x.py" in run.command or "configure" in run.command] == [0, 1, 1]
