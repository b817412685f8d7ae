"""cargo build && cargo test && cargo install."""

from stoker.actions import Actions, Run
from stoker.builders.options import core_limit
from stoker.builders.rust.uses_cargo import UsesCargo


class Cargo(UsesCargo):
    def build(self) -> Actions:
        with_tests = self.option("enable_tests") and not self.context.settings.skip_tests
        yield self._cargo("build", with_tests and "--tests")

    def test(self) -> Actions:
        if self.option("enable_tests"):
            yield self._cargo("test", tests=True)

    def install(self) -> Actions:
        yield self._cargo("install", f"--root {self.install_dir} --path .")

    def _cargo(self, step: str, options: object = "", *, tests: bool = False) -> Run:
        """Cargo joins the pool as make does. Where there is none, it would take every core."""
        serial = 1 in (core_limit(self), self.context.settings.jobs)
        command = f"cargo {step} --profile={self.profile()}"
        before, after = self.option(f"pre{step}opts"), self.option(f"{step}opts")
        return self.run(before, command, serial and "-j 1", options, after, pool="make", tests=tests)
