"""Perl."""

from stoker.builders import (
    CORES,
    OF_CONFIGURE,
    Actions,
    Expanded,
    Options,
    Parameter,
    SanityPaths,
    SetEnv,
    Syntax,
    at_least,
)
from stoker.builders.language import Language

_SYNTAX = Syntax("-D", "-[DU]", "define", "undef", takes_bare=True)


class Perl(Language):
    parameters = {"runtest": True}
    ignores = [*OF_CONFIGURE, "test_cmd"]
    use_perl_threads = Parameter[bool](True)

    def prepare(self) -> Actions:
        yield from super().prepare()
        if self.settings.sysroot and not self.dependency("OpenSSL"):
            yield SetEnv({"OPENSSL_PREFIX": str(self.settings.sysroot)})  # for Net::SSLeay

    def configure(self) -> Actions:
        yield SetEnv({"COLUMNS": None})  # Configure parses the output of programs that obey it
        yield self.run_step("config", "./Configure -de", options=self.configure_options(), syntax=_SYNTAX)

    def configure_options(self) -> Options:
        return {
            "cc": self.env.get("CC") or None,
            "ccflags": Expanded(flags) if (flags := self.env.get("CFLAGS")) else None,
            "inc_version_list": "none",
            "prefix": self.install_dir,
            **dict.fromkeys(("installscript", "scriptdir", "scriptdirexp"), self.install_dir / "bin"),
            "installstyle": "lib/perl5",
            "-Dusethreads": self.use_perl_threads,
            **self._sysroot_options(),
        }

    def _sysroot_options(self) -> Options:
        if not (root := self.settings.sysroot):
            return {}
        libraries = " ".join(str(root / folder) for folder in ("lib64", "lib", "usr/lib64", "usr/lib"))
        return {"sysroot": root, "locincpth": root / "usr/include", "glibpth": libraries}

    def test(self) -> Actions:
        if not (target := self.option("runtest")):
            return
        if target is True and at_least(self.version, "5.30"):
            command = f"TEST_JOBS={CORES} PERL_TEST_HARNESS_ASAP=1 make -j {CORES} test_harness"
        else:
            command = f"make {'test' if target is True else target}"
        yield self.run_step("test", "export LC_ALL=C &&", command, tests=True)

    def sanity_paths(self) -> SanityPaths:
        return ["bin/perl", "bin/perldoc"], [
            f"lib/perl5/{self.version}",
            *(["man"] if self.dependency("groff") else []),
        ]
