"""Intel's products, from the installer of oneAPI or from the one before it."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from stoker.actions import Actions, AddMode, Asking, Copy, Probe, Read, SetEnv, Write
from stoker.builders.base import Builder
from stoker.builders.helpers import as_list, at_least, exists, matches, quoted
from stoker.builders.parameters import Parameter
from stoker.modules.model import AddPath, Change
from stoker.recipe.model import Part

_LICENCE_VARIABLES = ("INTEL_LICENSE_FILE", "LM_LICENSE_FILE")
_SERVER = re.compile(r"\d*@\S+")
Activation = Literal["exist_lic", "license_file", "license_server", "serial_number", "trial_lic"]


def is_oneapi(version: str) -> bool:
    return at_least(version, "2021")


class IntelBase(Builder):
    """oneAPI installs each product into NAME/VERSION, with a link NAME/latest."""

    parameters = {"dontcreateinstalldir": False}  # both installers take an empty folder
    wanted_components = Parameter[list[str] | None](None, name="components")
    license_activation = Parameter[Activation]("license_server")
    requires_runtime_license = Parameter[bool](True)
    serial_number = Parameter[str | None](None)

    eula = "Intel-oneAPI"
    prebuilt = True
    is_free = False  # whatever `requires_runtime_license` says
    versions: Mapping[str, str] = {}  # where each link `latest` leads, once it is known

    @classmethod
    def eula_for(cls, part: Part) -> str | None:
        return cls.eula if is_oneapi(part.version) else None

    @property
    def chosen_components(self) -> list[str] | None:
        """In a bundle, the package's `components` are the bundle's and not the installer's."""
        return self.wanted_components if "components" in self.part.parameters else None

    def folder_of(self, product: str) -> str:
        return f"{product}/{self.versions.get(product, 'latest')}"

    def unpack(self) -> Actions:
        if not is_oneapi(self.version):
            yield from super().unpack()
            return
        for source in self.part.sources:
            copy = self.build_dir / source.filename
            yield Copy(self.context.files.get(source, Path(source.filename)), copy, keep_links=False)
            yield AddMode(copy, 0o700)

    def prepare(self) -> Actions:
        if licence := (yield from self.licence()):
            yield SetEnv({licence[0]: ":".join(licence[1])})

    def licence(self) -> Asking[tuple[str, list[str]] | None]:
        """The variable that leads to the licence, and its entries. The recipe's come before the environment's."""
        if not self.requires_runtime_license or self.is_free:
            return None
        written = [str(entry) for entry in as_list(self.option("license_file"))]
        if server := self.option("license_server"):
            written.append(f"{self.option('license_server_port') or ''}@{server}")
        from_outside = ((name, self.env.get(name, "").split(":")) for name in _LICENCE_VARIABLES)
        for name, entries in ((_LICENCE_VARIABLES[0], written), *from_outside):
            usable = []
            for entry in filter(None, entries):
                if _SERVER.fullmatch(entry) or (yield from exists(Path(entry), guess=True)):
                    usable.append(entry)
            if usable:
                return name, usable
        if self.context.dry_run:
            return None
        cause = f"{self.name} needs a licence" + (f", and there is no {' or '.join(written)}" if written else "")
        hint = "set license_file to a file or to PORT@SERVER, or add --keep-env INTEL_LICENSE_FILE"
        raise self.error(cause, "license_file", hint)

    def install(self) -> Actions:
        if not self.part.sources:
            raise self.error(f"{self.name} has no installer among its sources", "sources")
        yield from self.run_installers() if is_oneapi(self.version) else self._run_classic_installer()
        links = yield from matches("*/latest", self.install_dir, "dir")
        self.versions = {}
        for link in links:
            if target := (yield Probe(f"basename $(readlink {quoted(link)})", None)):
                self.versions[link.parent.name] = target

    def run_installers(self) -> Actions:
        """The installer remembers in $HOME what it installed where, and would go there again."""
        chosen = self.chosen_components
        components = chosen and f"--components {quoted('all' if chosen == ['ALL'] else ':'.join(chosen))}"
        for source in self.part.sources:
            yield self.run_step(
                "install",
                f"./{quoted(source.filename)} -a --action install --silent --eula accept",
                f"--install-dir {quoted(self.install_dir)}",
                components,
                cwd=self.build_dir,
                env={"HOME": str(self.build_dir)},
            )

    def _run_classic_installer(self) -> Actions:
        answers = {"ACCEPT_EULA": "accept", "PSET_MODE": "install", "PSET_INSTALL_DIR": str(self.install_dir)}
        answers |= {"CONTINUE_WITH_OPTIONAL_ERROR": "yes", "CONTINUE_WITH_INSTALLDIR_OVERWRITE": "yes"}
        if not self.is_free and self.serial_number:
            answers |= {"ACTIVATION_TYPE": "serial_number", "ACTIVATION_SERIAL_NUMBER": self.serial_number}
        elif licence := (yield from self.licence()):
            kind = "exist_lic" if len(licence[1]) > 1 else self.license_activation
            answers["ACTIVATION_TYPE"] = kind
            if kind in ("license_file", "license_server"):
                answers["ACTIVATION_LICENSE_FILE"] = licence[1][0]
        answers["COMPONENTS"] = yield from self._classic_components()
        file = self.start_dir / "silent.cfg"
        yield Write(file, "".join(f"{name}={value}\n" for name, value in answers.items()))
        verbose = {"INSTALL_PATH": str(self.install_dir), "LOCAL_INSTALL_VERBOSE": "1", "VERBOSE_MODE": "1"}
        yield self.run_step("install", "./install.sh -s", quoted(file), env=verbose)

    def _classic_components(self) -> Asking[str]:
        """The recipe's entries are regular expressions for the starts of the names in the installer's list."""
        wanted = self.chosen_components or ["DEFAULTS"]
        if wanted in (["ALL"], ["DEFAULTS"]):
            return wanted[0]
        listing = yield Read(self.start_dir / "pset/mediaconfig.xml", "".join(f"<Abbr>{n}</Abbr>" for n in wanted))
        offered = re.findall(r"<Abbr>([^<]+)</Abbr>", listing or "")
        try:
            chosen = [name for pattern in wanted for name in offered if re.match(pattern, name) or name == pattern]
        except re.error as error:
            raise self.error(f"components holds a bad regular expression: {error}", "components") from None
        if not chosen:
            hint = f"it has {', '.join(offered) or 'no list in pset/mediaconfig.xml'}"
            raise self.error(f"the installer has none of the components {', '.join(wanted)}", "components", hint)
        return ";".join(dict.fromkeys(chosen))

    def module_changes(self) -> Asking[list[Change]]:
        changes = yield from super().module_changes()
        name, entries = (yield from self.licence()) or ("", [])
        return [*changes, *(AddPath(name, entry) for entry in reversed(entries))]


class FreeIntelProduct(IntelBase):
    """One that runs without a licence, as today's products do."""

    ignores = ["license_activation", "serial_number"]

    oldest = "2021"
    is_free = True
