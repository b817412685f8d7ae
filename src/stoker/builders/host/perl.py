"""The host's Perl as a stand-in."""

import shlex

from stoker.builders import Actions, Note, Run, Write
from stoker.builders.host.stand_in import StandIn


class HostPerl(StandIn):
    def install(self) -> Actions:
        yield from super().install()
        # Extensions are checked with perldoc, which Debian replaces with a program that only names its package.
        perl = shlex.quote(self.host.path)
        script = f"#!/bin/sh\nexec {perl} -MPod::Perldoc -e 'exit Pod::Perldoc->run' -- -U \"$@\"\n"
        yield Write(self.install_dir / "bin/perldoc", script, executable=True)

    def sanity(self) -> Actions:
        done = yield Run("perl -MExtUtils::MakeMaker -MPod::Perldoc -e 1", check=False)
        if done.exit_code:
            hint = "install the whole of it: `apt-get install perl`, or `dnf install perl-core`"
            raise self.error(f"{self.host.path} lacks ExtUtils::MakeMaker or Pod::Perldoc", hint=hint)
        names = [part.name for part in self.recipe.extensions]
        listing = "print join ' ', grep { (my $f = $_) =~ s{::}{/}g; !grep { -f \"$_/$f.pm\" } @INC } @ARGV"
        if names and (absent := (yield Run(shlex.join(["perl", "-e", listing, *names]))).output.split()):
            some = ", ".join(absent[:5]) + (", …" if len(absent) > 5 else "")
            yield Note(f"the host's Perl lacks {len(absent)} of the recipe's extensions: {some}", warning=True)
