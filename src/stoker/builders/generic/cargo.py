"""cargo build && cargo test && cargo install."""

from stoker.actions import Actions, Run
from stoker.builders.base import Step
from stoker.builders.rust.uses_cargo import UsesCargo


class Cargo(UsesCargo):
    def build(self) -> Actions:
        with_tests = self.enable_tests and not self.settings.skip_tests
        yield self._cargo("build", with_tests and "--tests")

    def test(self) -> Actions:
        if self.enable_tests:
            yield self._cargo("test", tests=True)

    def install(self) -> Actions:
        yield self._cargo("install", f"--root {self.install_dir} --path .")

    def _cargo(self, step: Step, options: object = "", *, tests: bool = False) -> Run:
        """Cargo joins the pool as make does. Where there is none, it would take every core."""
        serial = 1 in (self.core_limit(), self.settings.jobs)
        command = f"cargo {step} --profile={self.profile()}"
        return self.run_step(step, command, serial and "-j 1", options, pool="make", tests=tests)
