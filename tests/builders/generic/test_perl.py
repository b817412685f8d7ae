"""Perl modules and bundles, really built with the host's Perl as a stand-in."""

import shutil
import subprocess

import pytest

from tests.builders.python.python_projects import with_module
from tests.helpers import Site

HAS_PERL = shutil.which("perl") and not subprocess.run(["perl", "-MExtUtils::MakeMaker", "-e", "1"]).returncode
pytestmark = pytest.mark.skipif(not (HAS_PERL and shutil.which("make")), reason="needs perl and make")

ON_PERL = {"dependencies": [("Perl", "5.8.0")]}
HOST = ("--use-host", "Perl")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("site"))
    site.recipe("Perl", version="5.8.0", easyblock=None, exts_list=["strict", "Not::There"])
    return site


def module(name, code="", passes=True):
    return {
        "Makefile.PL": f'use ExtUtils::MakeMaker; WriteMakefile(NAME => "{name}", VERSION => "1.0");',
        f"lib/{name.replace('::', '/')}.pm": f"package {name}; {code} 1;",
        "t/load.t": f'use {name}; print "1..1\\n{"" if passes else "not "}ok 1\\n";',
    }


def test_a_module_lies_where_public_recipes_expect_it(site):
    paths = {"files": ["lib/perl5/site_perl/%(perlver)s/Say/It.pm"], "dirs": []}
    files = module("Say::It", 'sub it { "hello" }')
    options = {"modulename": "Say::It"}
    recipe = site.recipe(
        "Say-It", easyblock="PerlModule", files=files, options=options, sanity_check_paths=paths, **ON_PERL
    )
    done = site.build(recipe, *HOST)

    assert with_module(site, "Say-It/1.0", "perl", "-MSay::It", "-e", "print Say::It::it") == "hello"
    assert "make test" in site.log("Say-It")
    assert "lacks 1 of the recipe's extensions: Not::There" in done.output


def test_an_extension_is_built_with_those_before_it(site):
    site.tarball("Base", module("Base"))
    site.tarball("Top", module("Top", "use Base;"))
    recipe = site.recipe("both", easyblock="PerlBundle", exts_list=[("Base", "1.0"), ("Top", "1.0")], **ON_PERL)
    site.build(recipe, *HOST)
    assert with_module(site, "both/1.0", "perldoc", "-lm", "Top").startswith(str(site.installed("both")))


def test_a_failing_test_fails_the_build(site):
    recipe = site.recipe("Bad", easyblock="PerlModule", files=module("Bad", passes=False), **ON_PERL)
    assert "failed in test" in site.build(recipe, *HOST, status=1).output


def test_build_pl_is_used_where_there_is_no_makefile_pl(site):
    script = 'open F, ">Build"; print F q{print "asked to @ARGV\\n"; exit($ARGV[0] eq "install")};'
    recipe = site.recipe("Other", easyblock="PerlModule", files={"Build.PL": script}, buildopts="quickly", **ON_PERL)
    site.build(recipe, *HOST, status=1)

    log = site.log("Other")
    assert f"perl Build.PL --prefix {site.installed('Other')}" in log
    assert log.index("asked to build quickly") < log.index("asked to test") < log.index("asked to install")


def test_a_source_without_a_build_script_is_named(site):
    recipe = site.recipe("Empty", easyblock="PerlModule", files={"README": ""}, **ON_PERL)
    assert "Empty has neither a Makefile.PL nor a Build.PL" in site.build(recipe, *HOST, status=1).output


def test_term_readline_gnu_is_led_to_its_libraries_and_has_a_terminal_type(site):
    """As the real one, this Makefile.PL searches only the folders of --prefix, and its test needs $TERM."""
    files = module("Term::ReadLine::Gnu", "$ENV{TERM} =~ /^(dumb|)$/ and die;")
    files["Makefile.PL"] = f"""use Getopt::Long; GetOptions("prefix=s" => \\my $roots);
        for my $name (qw(readline ncurses)) {{ grep -f "$_/lib/lib$name.a", split ":", $roots or die "no $name" }}
        {files["Makefile.PL"]}"""
    site.script("libreadline", "mkdir lib && touch lib/libreadline.a")
    site.script("ncurses", "mkdir lib && touch lib/libncurses.a")
    site.tarball("Gnu", files)
    needs = [*ON_PERL["dependencies"], ("libreadline", "1.0"), ("ncurses", "1.0")]
    extension = ("Term::ReadLine::Gnu", "1.0", {"source_tmpl": "Gnu-1.0.tar.gz"})
    site.build(site.recipe("terminal", easyblock="PerlBundle", exts_list=[extension], dependencies=needs), *HOST)
    assert "All tests successful" in site.log("terminal")
