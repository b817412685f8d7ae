"""Term::ReadLine::Gnu."""

from stoker.builders import Actions, Options, PerlModule, SetEnv


class TermReadLineGnu(PerlModule):
    def prepare(self) -> Actions:
        yield from super().prepare()
        yield SetEnv({"TERM": "xterm"})  # before 1.44 it refuses to load without a terminal type, so its tests fail

    def configure_options(self) -> Options:
        """Its Makefile.PL looks for readline and a terminal library only in Perl's folders and in these."""
        roots = [str(found.root) for name in ("libreadline", "ncurses") if (found := self.dependency(name))]
        return {"--prefix": ":".join(roots) or None}
