"""Which of a Python recipe's extensions its stand-in gets, and in what order they can be built."""

from pathlib import Path

from stoker.builders import InputError, Part, Recipe
from stoker.builders.python.checks import normal_name
from stoker.builders.python.interpreter import release_of

TOOLS = frozenset(
    {"flit-core", "wheel", "setuptools", "pip", "tomli", "packaging", "typing-extensions", "setuptools-scm"}
)
"""Without these, other packages can't be built."""

# Each wave is built with those before it. Up to 2022b a Python recipe has over a hundred more extensions, and other
# recipes take them for granted: these are the widely used ones that build in seconds.
_WAVES = (
    "flit-core wheel",
    "setuptools pip tomli packaging typing-extensions pyparsing",
    "setuptools-scm appdirs attrs certifi cffi chardet charset-normalizer click cloudpickle cython decorator docopt "
    "docutils editables fsspec future idna jinja2 joblib markupsafe more-itertools pathspec pbr poetry-core psutil "
    "pycparser pygments pytz requests semantic-version simplejson six sortedcontainers threadpoolctl toml urllib3 "
    "wcwidth mock",
    "filelock flit-scm importlib-metadata iniconfig pluggy py pytest python-dateutil tabulate tomlkit zipp",
    "exceptiongroup hatchling",
    "colorama hatch-fancy-pypi-readme hatch-vcs",
    "platformdirs",
)
_LAST_WITH_DISTUTILS = (3, 11)  # every generation's tools run up to here
_RECIPE_WITH_CYTHON = "p/Python-bundle-PyPI/Python-bundle-PyPI-2023.06-GCCcore-12.3.0.eb"  # 0.29.35


def waves_for(recipe: Recipe, host_version: str) -> list[dict[str, Part]]:
    """The parts by their normal names."""
    parts = _by_name(recipe)
    wanted, host = release_of(recipe.version)[:2], release_of(host_version)[:2]
    if host[:1] != (3,) or wanted[:1] != (3,):
        cause = f"the host's Python {host_version} can't stand in for Python {recipe.version}: both must be Python 3"
        raise InputError(cause, file=recipe.path, hint="leave Python out of --use-host")
    outdated = host > max(wanted, _LAST_WITH_DISTUTILS)
    if outdated or not parts.keys() >= {"pip", "setuptools", "wheel"}:
        parts |= _public_tools(host if outdated else wanted)
    if "cython" in parts and release_of(parts["cython"].version) < _oldest_cython(host):
        parts["cython"] = _public_parts(_RECIPE_WITH_CYTHON)["cython"]
    waves = ({name: parts[name] for name in wave.split() if name in parts} for wave in _WAVES)
    return [wave for wave in waves if wave]


def _oldest_cython(host: tuple[int, ...]) -> tuple[int, ...]:
    """What an older one writes does not compile for that Python, and PyYAML then silently leaves out its C part."""
    return (0, 29, 35) if host >= (3, 12) else (0, 29, 32) if host >= (3, 11) else ()


def _public_parts(file: str | Path) -> dict[str, Part]:
    from stoker.recipe.collection.index import default_collection
    from stoker.recipe.reading.reader import read_recipe

    return _by_name(read_recipe(default_collection() / file))


def _by_name(recipe: Recipe) -> dict[str, Part]:
    return {normal_name(part.name): part for part in recipe.extensions if part.sources}


def _public_tools(version: tuple[int, ...]) -> dict[str, Part]:
    """The tools that the public recipe for this Python pins; failing that, those of the next one, or the newest."""
    from stoker.recipe.collection.index import default_collection

    files = {release_of(file.name): file for file in default_collection().glob("p/Python/Python-3.*[0-9].eb")}
    releases = sorted(files)
    tools = _public_parts(files[next((release for release in releases if release >= version), releases[-1])])
    return {name: part for name, part in tools.items() if name in TOOLS or name == "pyparsing"}
