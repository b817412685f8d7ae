"""Tiny Python projects, and a Python module for them that needs no network."""

import importlib.metadata
import importlib.util
import platform
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

VERSION = platform.python_version()
SITE = "lib/python{}.{}/site-packages".format(*sys.version_info)
NEEDS_PYTHON = [("Python", VERSION)]

needs_pip = pytest.mark.skipif(importlib.util.find_spec("pip") is None, reason="needs pip")

# A build backend of a few lines starts much faster than setuptools.
BACKEND = """
import pathlib, zipfile

def build_wheel(folder, config_settings=None, metadata_directory=None):
    metadata = pathlib.Path("PKG-INFO").read_text()
    fields = dict(line.split(": ", 1) for line in metadata.splitlines())
    stem = fields["Name"].replace("-", "_") + "-" + fields["Version"]
    with zipfile.ZipFile(f"{folder}/{stem}-py3-none-any.whl", "w") as wheel:
        for file in pathlib.Path("src").iterdir():
            wheel.write(file, f"{stem}.dist-info/{file.name}" if file.suffix == ".txt" else file.name)
        wheel.writestr(f"{stem}.dist-info/METADATA", metadata)
        wheel.writestr(f"{stem}.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n")
        wheel.writestr(f"{stem}.dist-info/RECORD", "")
    return f"{stem}-py3-none-any.whl"
"""


def project(name, code="", *, version="1.0", metadata="", command=False, **files):
    module = name.lower().replace("-", "_")
    return {
        "pyproject.toml": '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n',
        "backend.py": BACKEND,
        "PKG-INFO": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{metadata}",
        f"src/{module}.py": code,
        **({"src/entry_points.txt": f"[console_scripts]\n{name} = {module}:main\n"} if command else {}),
        **files,
    }


def extension(site, name, files=None, **options):
    return (name, "1.0", {"checksums": [site.tarball(name, files or project(name))], **options})


def wheel_of_installed(name, folder):
    """Pack a package of the tests' own environment, and return its entry for `exts_list`."""
    package = importlib.metadata.distribution(name)
    filename = f"{name}-{package.version}-py3-none-any.whl"
    with zipfile.ZipFile(folder / filename, "w") as wheel:
        for file in package.files:
            if file.parts[0] != ".." and file.suffix != ".pyc":
                wheel.write(file.locate(), str(file))
    return (name, package.version, {"source_tmpl": filename})


def add_python(site):
    """A Python module: a virtual environment with links to the pip and setuptools that run the tests."""
    modules = ("pip", "setuptools", "_distutils_hack", "pkg_resources")
    folders = [Path(spec.origin).parent for name in modules if (spec := importlib.util.find_spec(name))]
    folders += folders[0].parent.glob("setuptools-*.dist-info")
    commands = [f"{sys.executable} -m venv --without-pip .", *(f"ln -s {folder} {SITE}" for folder in folders)]
    return site.script("Python", *commands, version=VERSION)


def with_module(site, module, *command):
    """What a command prints with the module loaded."""
    done = subprocess.run(site.command("run", module, "--", *command), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()
