"""nose."""

from stoker.builders import Actions, Probe, PythonPackage, Substitute, at_least


class Nose(PythonPackage):
    """It is written in Python 2, and counts on a conversion that setuptools 58 dropped."""

    def configure(self) -> Actions:
        ask = f"{self.python.command} -c 'import setuptools; print(setuptools.__version__)'"
        if self.python.version >= (3,) and at_least((yield Probe(ask, placeholder="58")) or "0", "58"):
            yield Substitute(self.start_dir / "setup.py", ((r"'use_2to3': True,?", ""),))
            yield self.run(self.python.command, "-m lib2to3 --write --nobackups --no-diffs nose")
