"""A Meson project that calls Cargo."""

from stoker.actions import Actions
from stoker.builders.generic.meson_ninja import MesonNinja
from stoker.builders.rust.uses_cargo import UsesCargo


class CargoMesonNinja(UsesCargo, MesonNinja):
    ignores = ["enable_tests"]

    def prepare(self) -> Actions:
        yield from super().prepare()
        yield from self.share_cores()
