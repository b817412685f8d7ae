"""The packages that may have what a build lacks."""

import re
from collections.abc import Callable, Iterator

from stoker.diagnose.describe import bare_name
from stoker.diagnose.model import Finding, SubjectType
from stoker.diagnose.rulebook import load_rules
from stoker.install.postmortem import ASKED_AS
from stoker.plan.catalog import RecipeFinder
from stoker.recipe.collection.catalog import Catalog
from stoker.recipe.collection.index import RecipeIndex
from stoker.recipe.collection.providers import providers
from stoker.settings import Settings


class SupplierFinder:
    def __init__(
        self, index: RecipeIndex, finder: RecipeFinder, settings: Settings, tell: Callable[[str], None]
    ) -> None:
        self._catalog = Catalog(
            index, on_long_wait=lambda: tell("Reading all recipes once, to learn what each installs")
        )
        self._finder, self._known = finder, load_rules(settings.rules).providers

    def __call__(self, finding: Finding) -> list[str]:
        """The likeliest first: an install that has it, a known name, and what recipes say that they install."""
        if not (subject := finding.subject):
            return []
        names = [
            *re.findall(r"\('([^']+)', '(?!<)", finding.recipe_line or "")[:1],
            *self._by_name(subject, finding.subject_type),
        ]
        if subject.endswith(".pm") or "::" in subject or finding.rule == "r-package":
            module = subject.removesuffix(".pm").replace("/", "::")
            holders = {entry.name for entry in self._catalog.entries(module) if module in dict(entry.extensions)}
            names += sorted(holders, key=lambda name: ("bundle" not in name and name not in ("Perl", "R"), name))
        for asked in ASKED_AS.get(finding.subject_type, ("library", "program")):
            names += [provider.name for provider in providers(self._catalog, asked, subject)]
        return list(dict.fromkeys(names))

    def of_library(self, name: str) -> list[str]:
        """Only by sure signs, as no failure asks for it."""
        return list(self._by_name(name, "library"))

    def _by_name(self, subject: str, kind: SubjectType) -> Iterator[str]:
        bare = bare_name(subject, kind).lower()
        yield from (name for name, provided in self._known.items() if bare in provided)
        stem = re.sub(
            r"^lib|[-_+]*[\d.]*(-config)?$|\.(h|hpp|mod|pm)$", "", bare.partition("/")[0] if kind == "header" else bare
        )
        forms = [bare, stem, f"lib{stem}", *([f"py{stem}", f"{stem}python"] if kind == "module" else [])]
        plain = [re.sub(r"[-_/]|::", "", form) for form in forms]
        alike = {name: re.sub("[-_]", "", name.lower()) for name in self._finder.names()}
        yield from sorted(
            (name for name in alike if alike[name] in plain), key=lambda name: (plain.index(alike[name]), name)
        )
