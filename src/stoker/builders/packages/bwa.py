"""BWA, which has only a makefile, and no target in it to install."""

from stoker.builders import OF_CONFIGURE, Actions, ConfigureMake, Copy, Expanded, Options, SanityPaths, matches

_PROGRAMS = ["bwa", "qualfa2fq.pl", "xa2multi.pl"]


class BWA(ConfigureMake):
    ignores = [*OF_CONFIGURE, "install_cmd"]
    oldest = "0.7.0"

    def configure(self) -> Actions:
        yield from ()

    def build_options(self) -> Options:
        return {"CC": Expanded("$CC"), "CFLAGS": Expanded("$CFLAGS")}

    def install(self) -> Actions:
        places = {**dict.fromkeys(_PROGRAMS, "bin"), "libbwa.a": "lib", "*.h": "include/bwa", "bwa.1": "man/man1"}
        for pattern, folder in places.items():
            for file in (yield from matches(pattern, self.start_dir, "file", guess=True)):
                yield Copy(file, self.install_dir / folder / file.name, keep_links=False)

    def sanity_paths(self) -> SanityPaths:
        return [*(f"bin/{name}" for name in _PROGRAMS), "lib/libbwa.a"], []

    def sanity_commands(self) -> list[str]:
        return ["bwa 2>&1 | grep 'index sequences in the FASTA format'"]
