"""Packages that go to an installed EasyBuild."""
