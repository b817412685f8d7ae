"""Several Python packages in one install."""

from stoker.actions import Actions
from stoker.builders.generic.bundle import Bundle
from stoker.builders.generic.python_package import python_parts
from stoker.builders.python.checks import check_packages, require_site_dir
from stoker.builders.python.uses_python import UsesPython


class PythonBundle(UsesPython, Bundle):
    """Its parameters are defaults for its extensions, the first of which runs the checks for all."""

    parameters = {"default_easyblock": "PythonPackage"}

    def test(self) -> Actions:
        yield from ()

    def sanity(self) -> Actions:
        yield from super().sanity()
        yield from require_site_dir(self)
        if not python_parts(self):
            yield from check_packages(self, (), ())
