"""GnuPG with its libraries."""

from stoker.builders import Actions, Bundle, Parameter, SetEnv


class GnupgBundle(Bundle):
    """GPGME's build starts gpg-agent, whose socket can't have a path as long as a build folder's."""

    unix_socket_compliant_buildpath = Parameter[str]("")

    def prepare(self) -> Actions:
        """A variable on make's command line, as newer recipes give it, goes before this one."""
        yield from super().prepare()
        home = self.unix_socket_compliant_buildpath or self.env.get("TMPDIR", "/tmp")
        yield SetEnv({"GNUMAKEFLAGS": f"GNUPGHOME={home}"})
