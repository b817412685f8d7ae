"""Several Python packages in one install, which share one list of crates."""

from stoker.builders.generic.python_bundle import PythonBundle
from stoker.builders.rust.uses_cargo import UsesCargo


class CargoPythonBundle(UsesCargo, PythonBundle):
    """Its extensions are CargoPythonPackages."""

    ignores = ["enable_tests"]
