"""Set `stoker build --dry-run` beside `eb -x` for recipes and all that they need. docs/benchmarks.md has the results.

usage: python tools/compare_with_eb.py FOLDER RECIPE [--recipes DIR] [--eb COMMAND] [--all]

It prints the differences that compare_with_eb.toml doesn't explain, and exits 1 if there are any. `eb -x` takes
minutes, so its output is kept in FOLDER and used again.
"""

import argparse
import difflib
import re
import shlex
import subprocess
import sys
import tomllib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from stoker.recipe.collection.index import default_collection

CORES = 2
BOTH = ["--cuda-compute-capabilities=8.0", "--accept-eula-for=CUDA,cuDNN"]
BROKE_OFF = "eb -x broke off"

EB_STEPS = {
    "fetching": "fetch",
    "unpacking": "unpack",
    "patching": "patch",
    "preparing": "prepare",
    "configuring": "configure",
    "building": "build",
    "testing": "test",
    "installing": "install",
    "taking": "extensions",
    "postprocessing": "post-install",
    "sanity": "sanity",
}
UNPACKS = re.compile(r"(unset TAPE; )?(tar x|unxz |unzip |bzcat |gunzip |cp -dR )\S* *\S*/sources/")
# Either program's own folders and its way to ask for cores, written alike.
SPELLINGS = [
    (r"""[^\s=:,'"]*?(?=/software/)/software/([^/\s]+)/[^/\s:;,'"]+""", lambda found: f"$EBROOT{suffix(found[1])}"),
    (r"""(?<![\w/])(-[IL])?/[^\s=:,'"]*?/build/[^/\s]+/(build\b|[^/\s]+/[^/\s:'"]+)""", r"\1$BUILD"),
    (r"\$BUILD(/[^/\s]*\d[^/\s]*)+", "$SOURCE"),  # without the archive, each guesses the folder in it
    (r"\S*/sources/(\S+/)?", "$SOURCES/"),
    (r"\$\{(EBROOT\w+)\}", r"$\1"),
    (rf"(?<!\S)-j ?{CORES}(?!\S)", ""),
    (r"/\./", "/"),
    (r"""['"]""", ""),
]


@dataclass(frozen=True)
class Fact:
    kind: str  # patch, variable, command, word or order (within one), sequence (of all), path or check (of sanity)
    text: str
    phase: str = field(default="", compare=False)


@dataclass
class Procedure:
    """What one program would do for one recipe."""

    facts: list[Fact] = field(default_factory=list)
    broken: set[str] = field(default_factory=set)  # the phases in which `eb -x` met an error

    def add(self, kind: str, text: str, phase: str) -> None:
        self.facts.append(Fact(kind, " ".join(plain(text).split()), phase))

    def add_command(self, text: str, phase: str) -> None:
        """Variables count the same whether they are set ahead of a command or in front of it."""
        text = " ".join(text.split())
        while export := re.match(r"""export (\w+)=("[^"]*"|'[^']*'|\S*) *&& *""", text):
            self.add_variable(export[1], export[2], phase)
            text = text[export.end() :]
        self.add("check" if phase == "sanity" else "command", text, phase)

    def add_variable(self, name: str, value: str, phase: str) -> None:
        """Each flag or folder of a variable is a fact. EBVARX repeats X."""
        for word in [] if name.startswith("EBVAR") else re.findall(r"[^\s:]+", plain(value)):
            self.facts.append(Fact("variable", f"{name}={word}", phase))

    def add_path(self, alternatives: str, phase: str) -> None:
        names = {re.sub(r"^lib64\b", "lib", name).rstrip("/") for name in alternatives.split(" or ")}
        self.add("path", " or ".join(sorted(names)), phase)

    def counted(self) -> Counter[Fact]:
        """A command counts each time that it runs, any other fact once."""
        return Counter(set(self.facts)) | Counter(self.commands())

    def commands(self) -> list[Fact]:
        return [fact for fact in self.facts if fact.kind == "command"]


def suffix(name: str) -> str:
    return name.replace("+", "plus").replace("-", "min").replace(".", "").upper()


def plain(text: str) -> str:
    text = re.sub(r"(?<!\S)(-[IL])/", r"\1=/", text)  # so that the flag isn't taken for part of the path
    for pattern, replacement in SPELLINGS:
        text = re.sub(pattern, replacement, text)
    return re.sub(r"(?<!\S)(-[IL])=", r"\1", text)


def read_eb(output: str) -> dict[str, Procedure]:
    pieces = re.split(r"(?m)^== processing EasyBuild easyconfig (?:.*/)?(.*)\n", output)[1:]
    return {file: read_eb_recipe(text) for file, text in zip(pieces[::2], pieces[1::2], strict=True)}


def read_eb_recipe(text: str) -> Procedure:
    procedure, phase, listing = Procedure(), "", ""
    lines = r'(?m)^ *running (?:interactive )?shell command "((?s:.*?))"\n *\(in |^.+'
    for match in re.finditer(lines, text):
        line = match[0]
        if match[1] is not None:
            if not UNPACKS.match(match[1]):
                procedure.add_command(match[1], phase)
        elif line.endswith(("... [DRY RUN]", " [skipped]")):
            phase, listing = EB_STEPS.get(re.split(r"\W", line)[0], ""), ""
        elif line.startswith("!!! WARNING: ignoring error"):
            procedure.broken.add("extensions" if phase == "fetch" else phase)  # it could not read their archives
        elif line.startswith("Sanity check "):
            listing = line.split()[2]
        elif listing and line.startswith("  * "):
            procedure.add_path(line[4:], phase) if listing == "paths" else procedure.add_command(line[4:], phase)
        elif (export := re.fullmatch(r" *export (\w+)=(.*)", line)) and phase not in ("", "sanity"):
            procedure.add_variable(export[1], export[2], phase)
        elif patch := re.match(r"\* applying patch file (\S+)", line):
            procedure.add("patch", patch[1], phase)
    return procedure


def read_stoker(output: str) -> dict[str, Procedure]:
    pieces = re.split(r"(?m)^=== \S+ \((.*)\)\n", output)[1:]
    return {file: read_stoker_recipe(text) for file, text in zip(pieces[::2], pieces[1::2], strict=True)}


def read_stoker_recipe(text: str) -> Procedure:
    procedure, phase = Procedure(), ""
    starts = "[$#=]|(?:export|unset|cd|mkdir|remove|link|copy|move|write|append|edit|chmod|expect|unpack|apply|module) "
    for line in re.split(rf"\n(?={starts})", text):
        verb, _, rest = line.partition(" ")
        if line.startswith("== phase "):
            phase = line.split()[2].rstrip(":")
        elif line.startswith("goes to eb"):
            procedure.add("handover", line.splitlines()[0], "")
        elif verb == "$":
            procedure.add_command(rest, phase)
        elif verb == "expect":
            procedure.add_path(rest.partition(" ")[2], phase)
        elif verb == "apply":
            procedure.add("patch", rest.split()[0], phase)
        elif phase != "sanity" and (values := re.fullmatch(r"(?s)(?:export|# with) (\w+=.*)", line)):
            for name, _, value in (word.partition("=") for word in shlex.split(values[1])):
                procedure.add_variable(name, value, phase)
    return procedure


def differences(theirs: Procedure, ours: Procedure) -> Iterator[tuple[str, Fact]]:
    """Each fact that only one side has. Commands keep their order; the rest are sets."""
    for side, one, other in (("eb", theirs, ours), ("stoker", ours, theirs)):
        shared = set(other.facts)
        yield from ((side, fact) for fact in dict.fromkeys(one.facts) if fact.kind != "command" and fact not in shared)
    left, right = theirs.commands(), ours.commands()
    if Counter(map(words_of, left)) == Counter(map(words_of, right)) and [*map(words_of, left)] != [
        *map(words_of, right)
    ]:
        yield "stoker", Fact("sequence", "of the same commands")
        return
    matcher = difflib.SequenceMatcher(None, [*map(words_of, left)], [*map(words_of, right)], autojunk=False)
    for _, a, b, c, d in matcher.get_opcodes():
        yield from command_differences(left[a:b], right[c:d])


def words_of(command: Fact) -> frozenset[str]:
    return frozenset(command.text.split())


def command_differences(theirs: list[Fact], ours: list[Fact]) -> Iterator[tuple[str, Fact]]:
    """Two commands that share most of their words are the same one, and differ in the other words."""
    for command in theirs:
        words = words_of(command)
        twin = next((fact for fact in ours if alike(words, words_of(fact))), None)
        if twin is None:
            yield "eb", command
            continue
        yield from (("stoker", fact) for fact in ours[: ours.index(twin)])
        ours, own = ours[ours.index(twin) + 1 :], words_of(twin)
        yield from (("eb", Fact("word", word)) for word in sorted(words - own))
        yield from (("stoker", Fact("word", word)) for word in sorted(own - words))
        if words == own and command != twin:
            yield "stoker", Fact("order", twin.text)
    yield from (("stoker", fact) for fact in ours)


def alike(one: frozenset[str], other: frozenset[str]) -> bool:
    return 2 * len(one & other) >= len(one | other)


def reason_for(file: str, side: str, fact: Fact, theirs: Procedure, rules: list[dict[str, Any]]) -> str | None:
    if side == "stoker" and fact.phase in theirs.broken:
        return BROKE_OFF
    line = f"{side} {fact.kind} {fact.text}"
    fitting = (rule for rule in rules if re.match(rule.get("recipes", ""), file))
    return next((rule["reason"] for rule in fitting if any(re.fullmatch(only, line) for only in rule["only"])), None)


def eb_output(arguments: argparse.Namespace) -> str:
    kept: Path = arguments.folder / f"{Path(arguments.recipe).stem}.eb.txt"
    if not kept.exists():
        places = [f"--prefix={arguments.folder / 'eb'}", f"--robot-paths={arguments.recipes}", "--filter-deps="]
        options = ["-x", "--robot", "--disable-rpath", f"--parallel={CORES}", *places, *BOTH]
        kept.write_text(run([*shlex.split(arguments.eb), *options, arguments.recipe]))
    return kept.read_text()


def stoker_output(arguments: argparse.Namespace) -> str:
    options = ["--dry-run", "--no-rpath", f"--jobs={CORES}", f"--prefix={arguments.folder / 'stoker'}", *BOTH]
    return run([sys.executable, "-m", "stoker", "build", *options, f"--recipes={arguments.recipes}", arguments.recipe])


def run(command: list[str]) -> str:
    try:
        done = subprocess.run(command, capture_output=True, text=True)
    except OSError as error:
        sys.exit(f"can't run {command[0]}: {error.strerror}")
    if done.returncode:
        sys.exit(f"{shlex.join(command)} failed:\n{done.stdout[-1000:]}{done.stderr[-2000:]}")
    return done.stdout


def report(theirs: dict[str, Procedure], ours: dict[str, Procedure], show_all: bool) -> int:
    rules = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())["differences"]
    if lone := theirs.keys() ^ ours.keys():
        sys.exit(f"only one of the two would build {', '.join(sorted(lone))}")
    reasons: Counter[str | None] = Counter()
    recipes: dict[str | None, set[str]] = {}
    shown: Counter[str] = Counter()
    matched: Counter[str] = Counter()
    for file, procedure in theirs.items():
        shown.update(fact.kind for fact in procedure.counted().elements())
        matched.update(fact.kind for fact in (procedure.counted() & ours[file].counted()).elements())
        for side, fact in differences(procedure, ours[file]):
            reason = reason_for(file, side, fact, procedure, rules)
            reasons[reason] += 1
            recipes.setdefault(reason, set()).add(file)
            if reason is None or show_all:
                print(f"{file}: only {side}: {fact.kind} {fact.text}" + (f"  ({reason})" if reason else ""))
    whole = sum(not procedure.broken - {""} for procedure in theirs.values())
    print(f"\n{len(theirs)} recipes; `eb -x` showed {whole} of them without an error. Of what it showed, stoker has:")
    print(*(f"  {kind}: {matched[kind]} of {count}" for kind, count in sorted(shown.items())), sep="\n")
    print("Differences:")
    for reason, count in reasons.most_common():
        print(f"  {count:5} in {len(recipes[reason]):3} recipes: {reason or 'NOT EXPLAINED'}")
    return 1 if None in reasons else 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=lambda text: Path(text).resolve(), help="where eb's output is kept")
    parser.add_argument("recipe")
    parser.add_argument("--recipes", default=default_collection(), help="the collection (default: the installed one)")
    parser.add_argument("--eb", default="eb", metavar="COMMAND", help="the command that runs EasyBuild")
    parser.add_argument("--all", action="store_true", help="also print the differences that are explained")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    return report(read_eb(eb_output(arguments)), read_stoker(stoker_output(arguments)), arguments.all)


if __name__ == "__main__":
    sys.exit(main())
