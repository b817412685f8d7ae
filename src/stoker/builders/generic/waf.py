"""./waf configure && ./waf build && ./waf install."""

from stoker.actions import CORES, Actions
from stoker.builders.base import Builder
from stoker.builders.helpers import quoted


class Waf(Builder):
    def configure(self) -> Actions:
        yield self.run_step("config", "./waf configure", f"--prefix={quoted(self.install_dir)}")

    def build(self) -> Actions:
        yield self.run_step("build", "./waf build", env={"JOBS": CORES})  # or else it takes every core

    def install(self) -> Actions:
        yield self.run_step("install", "./waf install")
