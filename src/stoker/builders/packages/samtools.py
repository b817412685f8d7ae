"""SAMtools. Its own install leaves out the headers and the library that older tools build against."""

from pathlib import Path

from stoker.builders import (
    Actions,
    AddMode,
    ConfigureMake,
    Copy,
    Expanded,
    Options,
    SanityPaths,
    Substitute,
    at_least,
    exists,
)

_SCRIPTS = [
    *("blast2sam.pl", "bowtie2sam.pl", "export2sam.pl", "interpolate_sam.pl", "novo2sam.pl", "psl2sam.pl"),
    *("sam2vcf.pl", "samtools.pl", "soap2sam.pl", "wgsim_eval.pl", "zoom2sam.pl", "r2plot.lua", "vcfutils.lua"),
]
_TOOLS = ["ace2sam", "maq2sam-long", "maq2sam-short", "md5fa", "md5sum-lite", "wgsim"]

# Programs and headers, each group with the first version that has it and the first that no longer does.
_PROGRAMS = {
    ("0", ""): ["samtools", *(f"misc/{name}" for name in (*_SCRIPTS, *_TOOLS))],
    ("0", "1.0"): ["bcftools/bcftools", "bcftools/vcfutils.pl", "misc/bamcheck", "misc/plot-bamcheck"],
    ("0", "1.12"): ["misc/varfilter.py"],
    ("1.0", ""): ["misc/plot-bamstats", "misc/seq_cache_populate.pl"],
}
_HEADERS = {
    ("0", ""): ["bam", "bam2bcf", "sample"],
    ("0", "1.0"): ["bgzf", "faidx", "kaln", "khash", "klist", "knetfile", "kseq", "ksort", "kstring", "razf"],
    ("0", "1.4"): ["errmod", "kprobaln"],
    ("0", "1.10"): ["sam_header"],
    ("0", "1.14"): ["bam_endian", "sam"],
}


class SAMtools(ConfigureMake):
    oldest = "0.1.19"

    @property
    def has_configure(self) -> bool:
        return at_least(self.version, "1.3")

    def configure(self) -> Actions:
        if self.has_configure:
            yield from super().configure()
        elif ncurses := self.dependency("ncurses"):
            yield Substitute(self.start_dir / "Makefile", ((r"-lcurses\b", f"-L{ncurses.root}/lib -lncurses"),))

    def configure_options(self) -> Options:
        return {"CURSES_LIB": self.dependency("ncurses") and Expanded("$(pkgconf --libs ncursesw)")}

    def build_options(self) -> Options:
        return {name: self.env.get(name) for name in ("CC", "CXX", "CFLAGS", "CXXFLAGS")}

    def install(self) -> Actions:
        if self.has_configure:
            yield from super().install()
        for target, source in self._files().items():
            if not (yield from exists(self.install_dir / target, guess=self.has_configure and "bin/" in target)):
                yield Copy(self.start_dir / source, self.install_dir / target, keep_links=False)
                if target.startswith("bin/"):
                    yield AddMode(self.install_dir / target, 0o111)

    def _files(self) -> dict[str, str]:
        """Where each file of the install lies in the build."""
        return {
            **{f"bin/{Path(path).name}": path for path in self._of_this_version(_PROGRAMS)},
            **{f"include/bam/{name}.h": f"{name}.h" for name in self._of_this_version(_HEADERS)},
            **({} if at_least(self.version, "1.14") else {"lib/libbam.a": "libbam.a"}),
        }

    def _of_this_version(self, table: dict[tuple[str, str], list[str]]) -> list[str]:
        return [
            name
            for (first, end), names in table.items()
            if at_least(self.version, first) and not (end and at_least(self.version, end))
            for name in names
        ]

    def sanity_paths(self) -> SanityPaths:
        return sorted(self._files()), []
