"""A gem for Ruby, as a .gem file or as sources with a .gemspec."""

from pathlib import Path
from typing import Any

from stoker.actions import Actions, Copy, SetEnv
from stoker.builders.helpers import exists, quoted
from stoker.builders.language import Language, LanguagePackage
from stoker.builders.parameters import Parameter


class RubyGem(LanguagePackage):
    gem_file = Parameter[str]("")

    @property
    def _comes_packed(self) -> bool:
        source = self.part.sources[0] if self.part.sources else None
        return source is not None and source.filename.endswith(".gem") and not source.extract_cmd

    @property
    def _gem(self) -> Path:
        if self._comes_packed and (self.is_extension or not self.gem_file):
            return self.context.files[self.part.sources[0]]
        return self.start_dir / (self.gem_file or f"{self.name.lower()}.gem")

    def unpack(self) -> Actions:
        if not self._comes_packed:
            yield from super().unpack()
        elif not self.is_extension:  # gem takes the gems that one depends on from the working folder
            for source in self.part.sources:
                yield Copy(self.context.files[source], self.build_dir / source.filename, keep_links=False)

    def build(self) -> Actions:
        if self._comes_packed or self.gem_file:
            return
        for name in dict.fromkeys((self.name, self.name.lower())):
            if (yield from exists(self.start_dir / f"{name}.gemspec", guess=name == self.name.lower())):
                yield self.run_step("build", "gem build", quoted(f"{name}.gemspec"), "-o", quoted(self._gem.name))
                return
        cause = f"there is no {self.name}.gemspec in {self.start_dir}"
        raise self.error(cause, "sources", hint="set gem_file, or set start_dir to the folder that holds one")

    def install(self) -> Actions:
        if not isinstance(self.parent, Language):  # Ruby's own gems go to its usual folder
            yield SetEnv({"GEM_HOME": str(self.install_dir)})
        places = f"--bindir {quoted(self.install_dir / 'bin')} --local {quoted(self._gem)}"
        yield self.run(self.before_step("install"), "gem install", places)

    def search_paths(self) -> dict[str, Any]:
        return {"GEM_PATH": [""]}
