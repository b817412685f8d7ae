"""Several Perl modules in one install."""

from stoker.actions import Actions, Asking, SetEnv
from stoker.builders.base import SanityPaths
from stoker.builders.generic.bundle import Bundle
from stoker.builders.generic.perl_module import perl_paths
from stoker.builders.parameters import Parameter
from stoker.modules.model import Change


class PerlBundle(Bundle):
    """Its parameters are defaults for its extensions."""

    parameters = {"options": {}}
    prefix_opt = Parameter[str]("")

    def prepare(self) -> Actions:
        yield from super().prepare()
        yield SetEnv({"INSTALLDIRS": "site"})  # newer versions of core modules would go to Perl's own folders
        if self.settings.sysroot and not self.dependency("OpenSSL"):
            yield SetEnv({"OPENSSL_PREFIX": str(self.settings.sysroot)})  # for Net::SSLeay

    def test(self) -> Actions:
        yield from ()

    def module_changes(self) -> Asking[list[Change]]:
        return (yield from super().module_changes()) + (yield from perl_paths(self))

    def sanity_paths(self) -> SanityPaths | None:
        return [], [("lib/perl5", "share/perl", "share/perl5")]
