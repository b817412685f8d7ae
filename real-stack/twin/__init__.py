"""Build one recipe with both stoker and EasyBuild, and compare the results. docs/twins.md explains it."""
