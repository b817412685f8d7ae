"""Install what a makefile with no `install` leaves in the source tree."""

import re
from collections.abc import Iterator
from pathlib import Path

from stoker.authoring.fix.model import Remedy, Setback
from stoker.authoring.fix.writing import in_turn, setting, with_easyblock, without
from stoker.authoring.installed import products_in
from stoker.recipe.model import Recipe
from stoker.recipe.templates import expand_text

_PLACES = r"(?m)^(PREFIX|prefix|INSTALL_?(?:DIR|PREFIX|TOP|ROOT|PATH)|DESTDIR|DEST|BINDIR|bindir)\s*[?:]?=\s*(\S*)"


def install_place(makefile: str) -> str:
    """The words that lead `make install` to the install folder, by the variable that the makefile has for it."""
    found = dict(re.findall(_PLACES, makefile))
    names = [name for name, value in found.items() if name.lower() == "prefix" and "$" not in value[:1]]
    names = names or [name for name in found if name.lower() == "prefix"] or [name for name in found if found[name]][:1]
    tails = {
        name: re.search(r"/(bin|lib|include)(?=/?$)|$", found.get(name, "")) for name in names or ("PREFIX", "prefix")
    }
    return " ".join(f"{name}=%(installdir)s{tail[0] if tail else ''}" for name, tail in tails.items())


def copying(setback: Setback) -> Iterator[Remedy]:
    """Only if the tree holds all that the sanity check asks for."""
    package, folder = setback.recipe.package, setback.start_dir
    if not folder or package.easyblock != "ConfigureMake" or (folder / "configure").exists():
        return
    places = {place: names for names, place in products_in(folder)}
    wanted = package.parameters.get("sanity_check_paths") or {}
    for kind in ("files", "dirs"):
        for entry in wanted.get(kind, ()):
            path = Path(expand_text(entry if isinstance(entry, str) else entry[0], package.templates))
            place = str(path.parent if kind == "files" else path)
            if kind == "dirs" and places.get(place):
                continue
            if not (names := _sources_of(path, kind, folder)):
                return
            places[place] = [*places.get(place, ()), *(name for name in names if name not in places.get(place, ()))]

    def change(text: str, recipe: Recipe) -> str:
        skipped = [step for step in recipe.package.parameters.get("skipsteps", ()) if step != "configure"]
        return in_turn(
            with_easyblock("MakeCp"),
            setting("skipsteps", skipped) if skipped else without("skipsteps"),
            without("installopts"),
            setting("files_to_copy", [(names, place) for place, names in places.items()]),
        )(text, recipe)

    if places:
        yield Remedy("build with MakeCp, and copy what it makes", change)


def _sources_of(path: Path, kind: str, folder: Path) -> list[str]:
    """A header brings those beside it, as it may include them."""
    found = [each for depth in range(4) for each in sorted(folder.glob("*/" * depth + "*"))]
    found = [each for each in found if not re.search(r"(?i)(^|/)(test|example)", str(each.relative_to(folder).parent))]
    if kind == "files":
        found = [each for each in found if each.name == path.name and each.is_file()]
    else:
        named = [each for each in found if each.name.lower() == path.name.lower()]
        found = named or [each for each in found if each.suffix == ".h" and path.parts[0] == "include"]
    for each in found[:1]:
        if each.is_dir():
            return [f"{each.relative_to(folder)}/*"]
        is_header = each.suffix in (".h", ".hpp")
        return [str((each.with_name(f"*{each.suffix}") if is_header else each).relative_to(folder))]
    return []
