"""The toolchains as data: records of compilers, MPI and numerical libraries, and what a build makes of them."""
