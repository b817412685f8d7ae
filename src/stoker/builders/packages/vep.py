"""Ensembl's Variant Effect Predictor. Its installer downloads the Ensembl API and the genomes of some species."""

from typing import Any

from stoker.builders import Actions, Builder, Parameter, Part, Recipe, SanityPaths, Settings, Substitute, quoted

_API = "modules/api"


class VEP(Builder):
    parameters = {"buildininstalldir": True, "unpack_options": "--strip-components=1"}
    species = Parameter[str]("all")

    @classmethod
    def downloads(cls, recipe: Recipe, part: Part, settings: Settings) -> dict[str, str]:
        return {"perl INSTALL.pl": "the Ensembl API and genomes"}

    def install(self) -> Actions:
        api = self.install_dir / _API
        yield Substitute(self.start_dir / "INSTALL.pl", (("ftp://", "https://"),))
        yield self.run_step(
            "install",
            f"perl INSTALL.pl --NO_BIOPERL --NO_HTSLIB --AUTO af --SPECIES {quoted(self.species)} --NO_UPDATE",
            f"--DESTDIR {api}",
            env={"PERL5LIB": f"{api}:{self.env.get('PERL5LIB', '')}"},
        )

    @property
    def _site_dirs(self) -> list[str]:
        perl = self.dependency("Perl")
        return [f"lib/perl5/site_perl/{perl.version}"] if perl else []

    def search_paths(self) -> dict[str, Any]:
        return {"PATH": [""], "PERL5LIB": [_API, *self._site_dirs]}

    def sanity_paths(self) -> SanityPaths:
        has_xs = any(extension.name == "Bio::EnsEMBL::XS" for extension in self.extensions)
        xs = [f"{folder}/*/Bio/EnsEMBL/XS.pm" for folder in self._site_dirs if has_xs]
        return ["vep", *xs], ["modules/Bio/EnsEMBL/VEP"]

    def sanity_commands(self) -> list[str]:
        return ["vep --help"]
