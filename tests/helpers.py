"""A small site in a temporary folder, for tests that run the real command line."""

import gzip
import hashlib
import io
import json
import subprocess
import sys
import tarfile
import time
from pathlib import Path

STOKER = [sys.executable, "-m", "stoker"]
LMOD = Path("/usr/share/lmod/lmod/libexec/lmod")


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return value


class Site:
    def __init__(self, root):
        self.root = Path(root)
        self.recipes = self.root / "recipes"
        self.sources = self.root / "sources"
        self.prefix = self.root / "prefix"
        self.wrapper = []  # words before every command
        self.recipes.mkdir(parents=True, exist_ok=True)
        self.sources.mkdir(exist_ok=True)

    def tarball(self, name, files, version="1.0"):
        """Write NAME-VERSION.tar.gz and return its SHA-256. A file that starts with #! is executable."""
        archive = self.sources / f"{name}-{version}.tar.gz"
        with gzip.GzipFile(archive, "wb", mtime=0) as packed, tarfile.open(fileobj=packed, mode="w") as tar:
            for path, text in files.items():
                data = text.encode() if isinstance(text, str) else text
                entry = tarfile.TarInfo(f"{name}-{version}/{path}")
                entry.size, entry.mode, entry.mtime = len(data), 0o755 if data[:2] == b"#!" else 0o644, 1_600_000_000
                tar.addfile(entry, io.BytesIO(data))
        return hashlib.sha256(archive.read_bytes()).hexdigest()

    def recipe(self, name, body="", *, version="1.0", easyblock="Bundle", files=None, needs=(), **parameters):
        """Write NAME-VERSION.eb for the system toolchain and return its file name. `files` become its source."""
        values = {"name": name, "version": version, "homepage": "https://example.org", "description": f"{name} test"}
        if easyblock:
            values["easyblock"] = easyblock
        if files is not None:
            values |= {"sources": [f"{name}-{version}.tar.gz"], "checksums": [self.tarball(name, files, version)]}
        if needs:
            values["dependencies"] = [(need, "1.0") for need in needs]
        lines = ["toolchain = SYSTEM", *(f"{key} = {value!r}" for key, value in (values | parameters).items()), body]
        file = self.recipes / f"{name}-{version}.eb"
        file.write_text("\n".join(lines) + "\n")
        return file.name

    def script(self, name, *commands, **parameters):
        """A package that runs the commands in its install folder, after it has installed the file `marker`."""
        steps = [f"cd %(installdir)s && {command}" for command in (f"echo {name} > marker", *commands)]
        parameters.setdefault("sanity_check_paths", {"files": ["marker"], "dirs": []})
        return self.recipe(name, postinstallcmds=steps, **parameters)

    def options(self, command):
        words = ["--prefix", self.prefix]
        with_sources = ("build", "shell", "lock", "diff", "outdated", "adopt")
        if command in ("plan", *with_sources):
            words += ["--recipes", self.recipes]
        if command in with_sources:
            words += ["--sources", self.sources, "--offline"]
        return words

    def command(self, command, *words):
        action, rest = (words[:1], words[1:]) if command == "cache" else ((), words)
        return [*self.wrapper, *STOKER, command, *map(str, [*action, *self.options(command), *rest])]

    def stoker(self, command, *words, **options):
        """Run a command with this site's folders. The result's `output` holds both streams."""
        done = subprocess.run(self.command(command, *words), capture_output=True, text=True, timeout=600, **options)
        done.output = done.stdout + done.stderr
        return done

    def start(self, *words, **options):
        """Start a build and leave it running."""
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen(self.command("build", *words), **streams, **options)

    def build(self, *words, status=0, **options):
        done = self.stoker("build", *words, **options)
        assert done.returncode == status, done.output
        return done

    def states(self, *words, status=0):
        """Build, and return the state of each module."""
        steps = json.loads(self.build(*words, "--json", status=status).stdout)["steps"]
        return {step["module"]: step["state"] for step in steps}

    def installed(self, name, version="1.0"):
        return self.prefix / "software" / name / version

    def module_file(self, name, version="1.0"):
        return self.prefix / "modules/all" / name / f"{version}.lua"

    def log(self, name, version="1.0"):
        return (self.prefix / "logs" / name / f"{version}.log").read_text()
