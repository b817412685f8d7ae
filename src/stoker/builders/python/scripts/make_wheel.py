# mypy: ignore-errors
"""Build the project in the working folder into a wheel in the folder given, without pip.

Usage: make_wheel.py FOLDER SETUP_OPTION BACKEND [BACKEND_PATH...]
"""

import importlib
import os
import sys

folder, option, backend, *backend_path = sys.argv[1:]
sys.path[:1] = map(os.path.abspath, backend_path)
module, _, attribute = backend.partition(":")
hooks = importlib.import_module(module)
if "setuptools.dist" in sys.modules:
    # Around version 62, four fifths of a small build go into checking the requirements of setuptools' own plug-ins.
    sys.modules["setuptools.dist"].Distribution._install_dependencies = lambda *_: None
(getattr(hooks, attribute) if attribute else hooks).build_wheel(
    folder, {"--global-option": [option]} if option else None
)
