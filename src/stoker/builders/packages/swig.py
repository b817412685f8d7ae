"""SWIG."""

from stoker.builders import ConfigureMake, Options, SanityPaths

_LANGUAGES = (
    "r clisp allegrocl lua csharp chicken go pike ocaml php ruby mzscheme guile gcj java octave perl5 python3 tcl"
)


class SWIG(ConfigureMake):
    """configure looks for these languages only to run examples, so it is kept from finding the host's."""

    def configure_options(self) -> Options:
        python = self.dependency("Python")
        without = {f"--with-{language}": False for language in _LANGUAGES.split()}
        return {**without, "--with-python": python.root / "bin/python" if python else False}

    def sanity_paths(self) -> SanityPaths:
        return ["bin/ccache-swig", "bin/swig"], []
