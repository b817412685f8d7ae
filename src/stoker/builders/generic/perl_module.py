"""A Perl module, built with its Makefile.PL or Build.PL: by itself, as an extension or as a component."""

import shlex

from stoker.actions import Actions, Asking, Probe, RunTogether, SetEnv
from stoker.builders.base import Builder
from stoker.builders.helpers import exists, words
from stoker.builders.language import LanguagePackage
from stoker.builders.options import CONFIGURE, Options
from stoker.builders.parameters import Parameter
from stoker.modules.model import AddPath, Change

PERL_FILTER = ("perldoc -U -lm %(ext_name)s", "")  # without -U, root looks as nobody, who may not see the prefix

_ASK_FOLDERS = """perl -MConfig -e 'print join "\\n", @Config{qw(siteprefix sitearch sitelib version archname)}'"""


def site_folders(builder: Builder) -> Asking[tuple[str, str]]:
    """Where compiled and where plain modules go, below a prefix."""
    perl = builder.dependency("Perl")
    version = perl.version if perl else "5"
    guess = f"/p\n/p/lib/perl5/site_perl/{version}/ARCH\n/p/lib/perl5/site_perl/{version}\n{version}\nARCH"
    if not (answer := (yield Probe(_ASK_FOLDERS, placeholder=guess))):
        raise builder.error("perl does not run", hint="add Perl to `dependencies`, or install it on the system")
    prefix, compiled, plain, version, architecture = answer.split("\n")
    if perl and perl.is_host:  # distributions move these folders, and recipes name upstream's
        plain = f"lib/perl5/site_perl/{version}"
        return f"{plain}/{architecture.replace('-linux-gnu', '-linux')}", plain
    return compiled.removeprefix(prefix).lstrip("/"), plain.removeprefix(prefix).lstrip("/")


def perl_paths(builder: Builder, *more: str) -> Asking[list[Change]]:
    changes: list[Change] = []
    for folder in (*more, *(yield from site_folders(builder))):
        if (yield from exists(builder.install_dir / folder, "filled-dir", guess=True)):
            changes.append(AddPath("PERL5LIB", str(builder.install_dir / folder)))
    return changes


class PerlModule(LanguagePackage):
    parameters = {"exts_filter": PERL_FILTER, "runtest": "test"}
    prefix_opt = Parameter[str]("")

    def prepare(self) -> Actions:
        yield from super().prepare()
        # The first two would send the files to a user's local::lib; without the third, a question waits for ever.
        yield SetEnv({"PERL_MM_OPT": None, "PERL_MB_OPT": None, "PERL_MM_USE_DEFAULT": "1"})

    def _uses_make(self) -> Asking[bool]:
        if (yield from exists(self.start_dir / "Makefile.PL", guess=True)):
            return True
        if (yield from exists(self.start_dir / "Build.PL")):
            return False
        cause = f"{self.name} has neither a Makefile.PL nor a Build.PL in {self.start_dir}"
        raise self.error(cause, "start_dir", hint="set `start_dir` to the folder that holds one")

    def configure(self) -> Actions:
        command = yield from (self._makefile_command() if (yield from self._uses_make()) else self._script_command())
        yield self.run_step("config", command, *CONFIGURE.format(self.configure_options(), self.option("configopts")))

    def build(self) -> Actions:
        command, pool = ("make", "make") if (yield from self._uses_make()) else ("perl Build build", "")
        yield self.run_step("build", command, pool=pool)

    def test(self) -> Actions:
        if target := self.option("runtest"):
            command = words((yield from self._tool()), "test" if target is True else target)
            yield self.run_step("test", command, tests=True)

    def install(self) -> Actions:
        yield self.run_step("install", (yield from self._tool()), "install")

    def _tool(self) -> Asking[str]:
        return "make" if (yield from self._uses_make()) else "perl Build"

    def configure_options(self) -> Options | list[str]:
        """What a package's builder adds to `configopts`."""
        return []

    def _makefile_command(self) -> Asking[str]:
        command = ["perl", "Makefile.PL", f"{(self.prefix_opt or 'PREFIX').rstrip('=')}={self.install_dir}"]
        if folders := (yield from self._moved_folders()):
            command += [f"INSTALLSITEARCH={folders[0]}", f"INSTALLSITELIB={folders[1]}", "INSTALLDIRS=site"]
        return shlex.join(command)

    def _script_command(self) -> Asking[str]:
        command = ["perl", "Build.PL", self.prefix_opt or "--prefix", str(self.install_dir)]
        if folders := (yield from self._moved_folders()):
            command += ["--install_path", f"arch={folders[0]}", "--install_path", f"lib={folders[1]}"]
        return shlex.join(command)

    def _moved_folders(self) -> Asking[list[str]]:
        """The host's Perl must be told to lay out its files as one built from a recipe does."""
        perl = self.dependency("Perl")
        if not (perl and perl.is_host):
            return []
        return [str(self.install_dir / folder) for folder in (yield from site_folders(self))]

    def module_changes(self) -> Asking[list[Change]]:
        return (yield from super().module_changes()) + (yield from perl_paths(self, ""))

    def sanity(self) -> Actions:
        yield from super().sanity()
        if not self.is_extension and (checks := self.load_checks()):
            yield RunTogether(tuple(checks))
