"""Say why a module is installed: who asked for it, what needs it, and how it was made.

examples:
  stoker why zlib/1.2.12-GCCcore-12.2.0
  stoker why zlib --json         # every version
"""

import argparse
from collections.abc import Iterator

import msgspec

from stoker.cli.options import add_settings
from stoker.cli.prefix_output import open_store, print_json, print_table, say, size_text
from stoker.store import layout
from stoker.store.query.survey import Reliance, Survey

_NEEDED = {"loads": "loads it", "alias of": "is an alias of it", "built with": "was built with it"}
_NEEDS = {"loads": "", "alias of": "as its target", "built with": "only to build"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("module", metavar="MODULE", help="NAME/VERSION, a name alone, or the file name of a recipe")
    parser.add_argument("--json", action="store_true", help="print JSON, with each whole manifest")
    add_settings(parser, "prefix")


def run(arguments: argparse.Namespace) -> int:
    survey = Survey(open_store(arguments))
    modules = survey.select([arguments.module])
    if arguments.json:
        print_json({"modules": [_as_json(survey, module) for module in modules]})
        return 0
    for number, module in enumerate(modules):
        print(f"\n{module}" if number else module)
        print_table(list(_facts(survey, module)), indent="  ")
        print("needed by" if survey.users(module) else "needed by nothing")
        for depth, link in _users(survey, module):
            say(f"{'  ' * depth}{link.user} {_NEEDED[link.reason]}")
        if uses := survey.uses(module):
            print("needs")
            print_table([(link.used, _NEEDS[link.reason]) for link in uses], indent="  ")
    return 0


def _users(survey: Survey, module: str) -> Iterator[tuple[int, Reliance]]:
    """A tree of dependents, each once and at its shortest distance."""
    reached, children = [module], {}
    for used in reached:
        children[used] = [link for link in survey.users(used) if link.user not in reached]
        reached += [link.user for link in children[used]]
    pending = [(1, link) for link in reversed(children[module])]
    while pending:
        depth, link = pending.pop()
        yield depth, link
        pending += [(depth + 1, child) for child in reversed(children[link.user])]


def _facts(survey: Survey, module: str) -> Iterator[tuple[str, str]]:
    member, root = survey.member(module), survey.store.install_dir(module)
    yield "folder", str(root) if member.state == "installed" else f"{root} ({member.problem or member.state})"
    if (manifest := member.manifest) is None:
        yield "made by", member.made_by
        return
    machine = manifest.machine
    yield "reason", "it was asked for by name" if manifest.requested else "it came as a dependency"
    yield "made by", f"stoker {manifest.stoker}, for {manifest.user}, on {manifest.finished}, in {manifest.seconds:g} s"
    yield "machine", f"{machine.hostname} ({machine.system}, {machine.cpu}, {machine.libc})"
    if manifest.restored_from:
        yield "restored", f"from {manifest.restored_from}"
    if manifest.host:
        yield "stands for", f"the host's {manifest.host.path} ({manifest.host.version})"
    yield "recipe", str(root / layout.RECORDS / manifest.recipe)
    if patches := [patch.filename for package in manifest.packages for patch in package.patches]:
        yield "patches", ", ".join(patches)
    yield "build key", manifest.key
    yield "files", f"{manifest.file_count} ({size_text(manifest.size)})"
    yield from (("warning", warning) for warning in manifest.warnings)


def _as_json(survey: Survey, module: str) -> dict[str, object]:
    member = survey.member(module)
    return {
        "module": module,
        "state": member.state,
        "made_by": member.made_by,
        "requested": member.manifest and member.manifest.requested,
        "needed_by": [
            {"module": link.user, "how": link.reason, "via": link.used} for _, link in _users(survey, module)
        ],
        "needs": [{"module": link.used, "how": link.reason} for link in survey.uses(module)],
        "manifest": msgspec.to_builtins(member.manifest),
    }
