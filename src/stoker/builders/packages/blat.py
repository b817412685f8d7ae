"""BLAT, whose makefiles put programs in the home folder unless they are told otherwise."""

from stoker.builders import Actions, MakeCp, MakeDir, Options, Step, words


class BLAT(MakeCp):
    def configure(self) -> Actions:
        yield from super().configure()
        yield MakeDir(self.start_dir / "bin")

    def before_step(self, step: Step) -> str:
        return words(super().before_step(step), step == "build" and f"MACHTYPE={self.arch}")

    def build_options(self) -> Options:
        return {"BINDIR": self.start_dir / "bin"}
