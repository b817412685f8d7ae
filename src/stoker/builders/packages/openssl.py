"""OpenSSL, built from its sources."""

import re
from pathlib import Path

from stoker.builders import (
    Actions,
    ConfigureMake,
    Link,
    Parameter,
    Probe,
    Remove,
    SanityPaths,
    at_least,
    exists,
    leading,
)


def engines_folder(version: str) -> str:
    if at_least(version, "3"):
        return f"engines-{leading(version, 1)}"
    return "engines-1.1" if at_least(version, "1.1") else "engines"


class OpenSSL(ConfigureMake):
    parameters = {"configure_cmd": "./config"}
    ssl_certificates = Parameter[str]("")

    def configure_options(self) -> list[str]:
        return [feature for feature in ("threads", "shared") if feature not in self.option("configopts")]

    def build(self) -> Actions:
        if at_least(self.version, "1.1"):
            yield from super().build()
        else:  # its makefiles race
            yield self.run_step("build", self.build_cmd or "make", *self.build_cmd_targets)

    def install(self) -> Actions:
        """It trusts whom the system trusts, and so follows the system's updates."""
        yield from super().install()
        if not (certificates := self.ssl_certificates):
            answer = yield Probe("PATH=/usr/bin:/bin openssl version -d", placeholder=None)
            home = re.fullmatch(r'OPENSSLDIR: "(.*)"', answer or "")
            certificates = f"{home[1] if home else '/etc/ssl'}/certs"
        if not (yield from exists(Path(certificates), "dir", guess=True)):
            hint = "install the system's CA certificates, or set ssl_certificates to their folder"
            raise self.error(f"there are no certificates in {certificates}", "ssl_certificates", hint)
        yield Remove(self.install_dir / "ssl/certs")
        yield Link(self.install_dir / "ssl/certs", certificates)
        if (yield from exists(bundle := Path(certificates).with_name("cert.pem"), "file")):
            yield Link(self.install_dir / "ssl/cert.pem", str(bundle))

    def sanity_paths(self) -> SanityPaths:
        libraries = [f"lib/lib{name}.{kind}" for name in ("crypto", "ssl") for kind in ("a", "so")]
        return ["bin/openssl", *libraries], ["include", f"lib/{engines_folder(self.version)}", "ssl", "ssl/certs"]
