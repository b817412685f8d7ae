"""Real recipe files, and a prefix that only remembers what was planned."""

import hashlib

from msgspec.structs import replace

from stoker.plan.catalog import RecipeFinder
from stoker.plan.judge import PrefixAndHost, judge
from stoker.plan.model import Installed, Support
from stoker.plan.refusals import refuse_faults
from stoker.plan.resolve import resolve
from stoker.recipe.collection.index import RecipeIndex
from stoker.settings import settings_under


class Shelf:
    def __init__(self, root):
        self.root = root
        self.folder = root / "recipes"
        self.folder.mkdir()
        self.installs = {}
        self.support = Support("native")
        self.builds_locally = True

    def add(self, name, body="", *, version="1", toolchain=None, file=None, folder=None, needs=(), tools=(), **values):
        """`toolchain` is NAME/VERSION. A bare name in `needs` or `tools` means version 1."""
        values = {"name": name, "version": version, "easyblock": "Bundle", "homepage": "x", "description": "x"} | values
        for parameter, entries in (("dependencies", needs), ("builddependencies", tools)):
            if entries:
                values[parameter] = [(entry, "1") if isinstance(entry, str) else entry for entry in entries]
        chain = dict(zip(("name", "version"), toolchain.split("/"), strict=True)) if toolchain else "SYSTEM"
        middle = f"-{toolchain.replace('/', '-')}" if toolchain else ""
        path = (folder or self.folder) / (file or f"{name}-{version}{middle}.eb")
        path.parent.mkdir(exist_ok=True)
        lines = [f"toolchain = {chain}", *(f"{key} = {value!r}" for key, value in values.items()), body]
        path.write_text("\n".join(lines) + "\n")
        return path

    def plan(self, *names, **choices):
        settings = settings_under(choices.pop("prefix", self.root / "prefix"), recipes=(self.folder,), **choices)
        index = RecipeIndex(settings.recipes, None)
        finder = RecipeFinder([index.load(name) for name in names], index, settings.recipes)
        here = PrefixAndHost(self.installs.get, lambda recipe, host: self.support, self.identify)
        plan = judge(resolve(finder, settings.filter_deps), replace(here, builds_locally=self.builds_locally), settings)
        refuse_faults(plan, finder)
        return plan

    def identify(self, source):
        file = self.folder / source.filename
        return f"sha256:{hashlib.sha256(file.read_bytes()).hexdigest()}" if file.is_file() else None

    def specs(self, *names, **choices):
        return {spec.module: spec for spec in self.plan(*names, **choices).steps}

    def states(self, *names, **choices):
        return {spec.module: spec.state for spec in self.plan(*names, **choices).steps}

    def build(self, *names, **choices):
        """Returns the modules that it built."""
        built = [spec for spec in self.plan(*names, **choices).steps if spec.to_build]
        self.installs |= {spec.module: Installed(spec.key, spec.ingredients, spec.host) for spec in built}
        return [spec.module for spec in built]
