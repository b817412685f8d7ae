"""What stoker knows about a build that it ran itself, and that no log holds."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from msgspec import Struct, field

from stoker.diagnose.model import SubjectType

Providers = Callable[[SubjectType, str], Sequence[str]]
"""Given ("header", "zlib.h"), ("library", "z") or ("module", "yaml"): recipe lines such as "('zlib', '1.3.1')"."""


class Install(Struct, frozen=True):
    name: str
    version: str
    root: Path
    python_packages: Mapping[str, str] = field(default_factory=dict)
    """The Python packages that its recipe declares, with their versions."""

    def __str__(self) -> str:
        return f"{self.name}/{self.version}"


class BuildFacts(Struct, frozen=True, kw_only=True):
    """Every field but the name may be left out. The folders must still exist when the log is explained."""

    recipe: str
    has_system_toolchain: bool = False
    phase: str | None = None
    command: str | None = None
    exit_code: int | None = None
    """Negative if a signal ended the command, as `subprocess` has it."""
    build_dir: Path | None = None
    install_dir: Path | None = None
    environment: Mapping[str, str] = field(default_factory=dict)
    dependencies: Sequence[Install] = ()
    """All that the build had loaded: direct and indirect, for building and for running."""
    extensions: Mapping[str, str] = field(default_factory=dict)
    """The recipe's own extensions, with their versions."""
    other_installs: Sequence[Install] = ()
    oom_kills: int = 0
    """How many processes of the build's control group the kernel killed for memory meanwhile."""
    peak_memory: int | None = None
    """In bytes."""
    differences: Sequence[str] = ()
    """From the last build of this recipe that worked, as sentences."""
    providers: Providers | None = None
