"""cmake && make, and then copy the results by hand."""

from stoker.builders.generic.cmake_make import CMakeMake
from stoker.builders.generic.make_cp import MakeCp


class CMakeMakeCp(CMakeMake, MakeCp):
    """CMakeMake configures and tests; MakeCp installs, looking in the object folder first."""

    ignores = [*CMakeMake.ignores, *MakeCp.ignores, "with_configure"]
