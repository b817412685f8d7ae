"""Is a build's failure the fault of a stand-in, which holds less than its recipe would have installed?"""

import re
import shlex
from collections.abc import Iterable, Iterator, Mapping

from msgspec import Struct
from msgspec.structs import replace

from stoker.builders.context import Loaded
from stoker.diagnose.describe import bare_name
from stoker.diagnose.model import Explanation, Finding
from stoker.diagnose.symbols import output_of
from stoker.errors import InputError
from stoker.recipe.collection.catalog import summarize
from stoker.recipe.model import Recipe
from stoker.recipe.reading.reader import read_recipe
from stoker.versions import version_key

RULE = "incomplete-stand-in"
FINDINGS_JUDGED = 2
ABOUT_ABSENCE = ("missing-dependency", "missing-library", "unknown")
ABOUT_VERSIONS = ("dependency-version", "toolchain-too-new", "toolchain-too-old", "bad-compiler-flag", "compile-error")


class Gap(Struct, frozen=True):
    what: str
    remedy: str


def with_stand_ins(explanation: Explanation, loaded: Iterable[Loaded], env: Mapping[str, str]) -> Explanation:
    stand_ins = [(package, recipe) for package in loaded if package.is_host and (recipe := _recipe_of(package))]
    judged = (_judged(finding, stand_ins, env) for finding in explanation.findings[:FINDINGS_JUDGED])
    return replace(explanation, findings=(*judged, *explanation.findings[FINDINGS_JUDGED:]))


def _recipe_of(package: Loaded) -> Recipe | None:
    try:
        return next((read_recipe(file, lenient=True) for file in sorted(package.root.glob("easybuild/**/*.eb"))), None)
    except InputError:
        return None


def _judged(finding: Finding, stand_ins: list[tuple[Loaded, Recipe]], env: Mapping[str, str]) -> Finding:
    """Where a stand-in is the cause, the recipe is right, so no edit is proposed."""
    for package, recipe in stand_ins if finding.kind in ABOUT_ABSENCE or finding.rule == "pip-check" else ():
        if gap := next(_gaps(finding, package, recipe, env), None):
            return replace(
                finding,
                kind="missing-dependency" if finding.kind == "unknown" else finding.kind,
                summary=f"the host's stand-in for {package.module} lacks {gap.what}",
                advice=f"The recipe is not at fault. {gap.remedy}, or leave {package.name} out of --use-host.",
                recipe_line=None,
                edits=(),
                rule=RULE,
            )
    unlike = (
        f"{package.module} is a stand-in for the host's version, which is {package.version}"
        for package, recipe in stand_ins
        if (finding.kind in ABOUT_VERSIONS or finding.kind == "unknown" or _is_shown(package, finding))
        and _differs(package, recipe)
    )
    return replace(finding, facts=(*finding.facts, *unlike))


def _is_shown(package: Loaded, finding: Finding) -> bool:
    return any(str(package.root) in line.text for line in finding.evidence)


def _differs(package: Loaded, recipe: Recipe) -> bool:
    """Enough to break a build. A bundle's version, such as X11's, says nothing."""
    numbers = 2 if package.name in ("Python", "Perl", "R") else 1
    is_comparable = not recipe.components and recipe.package.easyblock != "Bundle"
    return is_comparable and version_key(package.version)[:numbers] != version_key(recipe.version)[:numbers]


def _gaps(finding: Finding, package: Loaded, recipe: Recipe, env: Mapping[str, str]) -> Iterator[Gap]:
    if package.name == "Python":
        yield from _python_packages(finding, package, recipe)
    elif package.name == "Perl":
        yield from _perl_modules(finding, package, recipe, env)
    else:
        yield from _other_parts(finding, recipe)
    if finding.subject and finding.kind != "unknown":
        yield from _files(finding, package, recipe)
        yield from _packages_below(finding, recipe)


def _plain(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def _python_packages(finding: Finding, package: Loaded, recipe: Recipe) -> Iterator[Gap]:
    wanted = {_plain(finding.subject), _plain(bare_name(finding.subject, "module"))}
    present = {_plain(path.name.partition("-")[0]) for path in package.root.glob("lib/*/site-packages/*-info")}
    for part in recipe.extensions:
        names = {_plain(part.name), _plain(str(part.parameters.get("modulename") or part.name))}
        if names & wanted and _plain(part.name) not in present:
            command = shlex.join([str(package.root / "bin/python"), "-m", "pip", "install"])
            yield Gap(f"the extension {part.name}", f"Run `{command} {shlex.quote(f'{part.name}=={part.version}')}`")


def _perl_modules(finding: Finding, package: Loaded, recipe: Recipe, env: Mapping[str, str]) -> Iterator[Gap]:
    """An extension such as Alien::Base also holds the modules below its name."""
    told = [finding.subject.removesuffix(".pm").replace("/", "::")] if finding.subject.endswith(".pm") else []
    told += [name for line in finding.evidence[:1] for name in re.findall(r"\b[A-Z]\w*(?:::\w+)+", line.text)]
    for module in dict.fromkeys(told):
        holders = [part.name for part in recipe.extensions if f"{module}::".startswith(f"{part.name}::")]
        asking = [str(package.root / "bin/perl"), "-e", 'print "absent" unless grep { -f "$_/$ARGV[0]" } @INC']
        if holders and output_of([*asking, module.replace("::", "/") + ".pm"], dict(env)).strip() == "absent":
            name = max(holders, key=len)
            yield Gap(f"the extension {name}", f"Install {name} for the host's Perl, from the distribution's packages")


def _other_parts(finding: Finding, recipe: Recipe) -> Iterator[Gap]:
    """The components of a bundle, and R's packages: X11/Xmu/Atoms.h, -lXmu and xmu.pc all belong to libXmu."""
    said = finding.evidence[0].text if finding.evidence else ""
    steps = bare_name(finding.subject, finding.subject_type).removesuffix(".h").split("/")
    named = re.findall(r"(?<![\w/])(?:lib|-l)([A-Za-z][\w-]+)", said) if not finding.subject else []
    for word in (_plain(each).removeprefix("lib") for each in (*reversed(steps), *named) if each):
        for part in (*recipe.components, *recipe.extensions):
            if word == _plain(part.name).removeprefix("lib") != _plain(recipe.name):
                yield Gap(part.name, f"Install {part.name} on the host, with its development files")


def _files(finding: Finding, package: Loaded, recipe: Recipe) -> Iterator[Gap]:
    name = re.escape(bare_name(finding.subject, finding.subject_type))
    forms = {"header": f"include/(.*/)?{name}", "library": rf"lib(64)?/lib{name}\.(a|so)", "program": f"s?bin/{name}"}
    for path in summarize(recipe.path).installs if finding.subject_type in forms else ():
        if re.fullmatch(forms[finding.subject_type], path) and not (package.root / path).exists():
            yield Gap(path, f"Install the whole of {recipe.name} on the host")


def _packages_below(finding: Finding, recipe: Recipe) -> Iterator[Gap]:
    """The recipe's module would have loaded them."""
    suggested = re.findall(r"\('([^']+)',", finding.recipe_line or "")[:1]
    for need in recipe.dependencies:
        if need.name in suggested and not need.build_only:
            yield Gap(f"its dependency {need.name}", f"Install {need.name} on the host, with its development files")
