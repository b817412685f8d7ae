"""A Python package with Rust code, which pip builds against the recipe's crates."""

from stoker.actions import Actions
from stoker.builders.generic.python_package import PythonPackage
from stoker.builders.rust.uses_cargo import UsesCargo


class CargoPythonPackage(UsesCargo, PythonPackage):
    """As an extension of a CargoPythonBundle, it uses the bundle's crates."""

    ignores = ["enable_tests"]

    def _bundle(self) -> UsesCargo | None:
        return self.parent if isinstance(self.parent, UsesCargo) and not self.part.crates else None

    def unpack(self) -> Actions:
        yield from PythonPackage.unpack(self) if self._bundle() else super().unpack()

    def prepare(self) -> Actions:
        if bundle := self._bundle():
            yield from PythonPackage.prepare(self)
            if bundle.git_crates:
                yield from bundle.offer_crates_to(self)
        else:
            yield from super().prepare()
        yield from self.share_cores()
