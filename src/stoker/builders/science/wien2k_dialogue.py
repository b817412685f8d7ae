"""The answers to WIEN2k's siteconfig_lapw. The first pattern that fits the end of its output counts."""

from stoker.builders import Builder
from stoker.builders.science.libraries import by_compiler

Replies = tuple[tuple[str, str], ...]

TO_COMPILE: Replies = (
    (r"Compile all programs[\s\S]*Selection:", "A"),
    (r"Perl [Pp]ath[\s\S]*Selection:", "R"),
    # The main menu follows, where R would compile everything again.
    (r"Press RETURN to continue", "\nQ"),
    (r"full path of the perl program:", ""),
)


def to_configure(builder: Builder) -> Replies:
    libxc, elpa, perl = map(builder.dependency, ("libxc", "ELPA", "Perl"))
    fftw = builder.dependency("FFTW.MPI") or builder.dependency("FFTW")
    scalapack, mpi = builder.dependency("ScaLAPACK"), builder.toolchain.mpi
    questions = {
        r"(Press RETURN|Hit Enter) to continue": "",
        r"continue or stop \(c/s\)": "c",
        r"parallel f90 compiler[\s\S]*Your compiler:": builder.env.get("MPIF90", ""),
        r"Your compiler:": "",
        r"automatically search for \w+ installations\?.*": "n",
        r"use LIBXC.*\(y,N\):": _yes(libxc),
        r"lib-directory of your (LIBXC|ELPA).*:": "lib",
        r"(directory|path).* LIBXC.*:": libxc.root if libxc else "",
        r"path of your FFTW.*:": fftw.root if fftw else "",
        r"Is this correct\?.*": "y",
        r"Shared Memory Architecture\?.*": "N",
        r"your_specific_command:": "N",
        r"Remote (shell|copy) .*=": "",
        r"installed MPI,[^\n]*FFTW ?\)\s*\(y/N\)": _yes(mpi),
        r"present ScaLAPACK installation\?.*": "y",
        r"MKL version of ScaLAPACK\?.*": _yes(builder.dependency("imkl")),
        r"use Intel MPI\?.*": _yes(not scalapack),
        r"target architecture of your ScaLAPACK.*:": "",
        r"path \w+ your ScaLAPACK.*:": scalapack.root / "lib" if scalapack else "",
        r"use ELPA\?.*": _yes(elpa),
        r"path of your ELPA.*:": elpa.root if elpa else "",
        r"name of your installed ELPA.*:": "elpa_openmp",
        r"version of your ELPA.*:": elpa.version if elpa else "",
        r"or accept (the recommendations|present).*:": "",
        r"full path of the perl program:": perl.root / "bin/perl" if perl else "",
        r"full path to your temporary directory:": "/tmp",  # for its users' jobs, so not the build's
        r"(Save and Quit|Accept, Save|change single items)[\s\S]*Selection:": "S",
        r"(Compile all programs|to quit|Perl [Pp]ath)[\s\S]*Selection:": "Q",
        r"\bLG\b[\s\S]*Selection:": by_compiler(builder, {"GCC": "LG", "Intel": "LI"}),
    }
    return tuple((question, str(answer)) for question, answer in questions.items())


def _yes(condition: object) -> str:
    return "y" if condition else "n"
