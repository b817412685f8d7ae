"""GNU Octave."""

from stoker.builders import Expanded, Language, Options, Parameter, SanityPaths


class Octave(Language):
    parameters = {"exts_filter": ("octave --eval 'pkg list' | grep packages/%(ext_name)s-%(ext_version)s", "")}
    blas_lapack_mt = Parameter[bool](False)

    def configure_options(self) -> Options:
        ending = "_MT" if self.blas_lapack_mt else ""
        blas, lapack = (self.env.get(f"{name}{ending}") for name in ("LIBBLAS", "LIBLAPACK"))
        has_mkl = self.toolchain.fft and self.toolchain.fft.package == "imkl"
        of_mkl = {"": Expanded("$LIBFFT"), "-includedir": Expanded("$FFT_INC_DIR")} if has_mkl else {}
        return {
            "--enable-docs": False,
            "--enable-fortran-calling-convention": "gfortran",
            **{f"--with-{name}{part}": value for name in ("fftw3", "fftw3f") for part, value in of_mkl.items()},
            "--with-blas": blas and Expanded(blas),
            "--with-lapack": lapack and Expanded(lapack),
        }

    def sanity_paths(self) -> SanityPaths:
        folders = ["share/octave/packages", "share/octave/packages-arch-dep"]
        return ["bin/octave"], folders if self.extensions else []

    def sanity_commands(self) -> list[str]:
        return ["octave --eval '1+2'"]
