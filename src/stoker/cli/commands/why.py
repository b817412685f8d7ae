"""Say why a module is installed: who asked for it, what needs it, and how it was made.

examples:
  stoker why zlib/1.2.12-GCCcore-12.2.0
  stoker why zlib --json         # every version
"""

import argparse
from collections.abc import Iterator

from stoker.api.prefix import WhyInstalled, why
from stoker.cli.options import add_settings, read_settings
from stoker.cli.text import print_table, say, size_text
from stoker.report.console import print_json
from stoker.store import layout

_IN_WORDS = {  # as a user's need, and as one's own
    "loads": ("loads it", ""),
    "alias of": ("is an alias of it", "as its target"),
    "built with": ("was built with it", "only to build"),
    "requires": ("requires it", "to be loaded first"),
    "may load": ("may load it", "perhaps"),
    "leads into": ("names a path in it", "for a path in it"),
}
_REASONS = {
    "asked": "it was asked for by name",
    "dependency": "it came as a dependency",
    "unknown": "it may have come as a dependency, or have been asked for",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("module", metavar="MODULE", help="NAME/VERSION, a name alone, or the file name of a recipe")
    parser.add_argument("--json", action="store_true", help="print JSON, with each whole manifest")
    add_settings(parser, "prefix")


def run(arguments: argparse.Namespace) -> int:
    answers = why(read_settings(arguments), arguments.module)
    if arguments.json:
        print_json({"modules": list(map(_as_json, answers))}, indent=2)
        return 0
    for number, answer in enumerate(answers):
        print(f"\n{answer.member.module}" if number else answer.member.module)
        print_table(list(_facts(answer)), indent="  ")
        print("needed by" if answer.needed_by else "needed by nothing")
        for depth, link in answer.needed_by:
            say(f"{'  ' * depth}{link.user} {_IN_WORDS[link.reason][0]}")
        if answer.needs:
            print("needs")
            print_table([(link.used, _IN_WORDS[link.reason][1]) for link in answer.needs], indent="  ")
    return 0


def _facts(answer: WhyInstalled) -> Iterator[tuple[str, str]]:
    member, root = answer.member, answer.root
    yield "folder", str(root) if member.state == "installed" else f"{root} ({member.problem or member.state})"
    if (manifest := member.manifest) is None:
        yield "made by", member.made_by
        return
    machine = manifest.machine
    yield "reason", _REASONS[answer.reason]
    if manifest.adopted:
        yield "made by", f"eb, on {manifest.finished}; adopted by stoker {manifest.stoker}"
    else:
        made = f"stoker {manifest.stoker}, for {manifest.user}, on {manifest.finished}"
        yield "made by", f"{made}, in {manifest.seconds:g} s"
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


def _as_json(answer: WhyInstalled) -> dict[str, object]:
    member = answer.member
    return {
        "module": member.module,
        "state": member.state,
        "made_by": member.made_by,
        "requested": member.manifest and answer.reason == "asked",
        "reason": answer.reason,
        "needed_by": [{"module": link.user, "how": link.reason, "via": link.used} for _, link in answer.needed_by],
        "needs": [{"module": link.used, "how": link.reason} for link in answer.needs],
        "manifest": member.manifest,
    }
