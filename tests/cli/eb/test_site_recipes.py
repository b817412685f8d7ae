"""Recipes as sites write them, with `stoker eb` and with EasyBuild."""

import os

FROM_SITE = "import os as local_os\nmodextravars = {'TOY_SITE': local_os.getenv('SITE_NAME', 'unknown')}"


def test_habits_that_easybuild_lets_pass(eb, site):
    site.script("tiny")
    body = "print('hello')\npyver = '3'\nosdependency = []\ndependencies = [('tiny', '1.0', None, SYSTEM)]"
    paths = {"allow_prepend_abs_path": True, "modextrapaths": {"TOY_FIRST": "/usr/share"}}
    eb(site.script("toy", body=body, **paths))
    module = site.module_file("toy").read_text()
    assert 'prepend_path("TOY_FIRST", "/usr/share")' in module


def test_templates_come_from_the_metadata_of_an_external_module(eb, site):
    metadata = site.root / "metadata.cfg"
    metadata.write_text("[cray-python]\nname = Python\nprefix = PYTHON_PREFIX\nversion = 3.9.4\n")
    toy = site.recipe("toy", "dependencies = [('cray-python', EXTERNAL_MODULE)]", versionsuffix="-py%(pyshortver)s")
    (site.root / "vendor/cray-python").mkdir(parents=True)
    (site.root / "vendor/cray-python/3.9.4.lua").write_text('setenv("PYTHON_PREFIX", "/usr")\n')
    done = eb(toy, "-D", f"--external-modules-metadata={metadata}", env={"MODULEPATH": str(site.root / "vendor")})
    assert "toy/1.0-py3.9" in done.stdout


def test_a_changed_variable_changes_the_build_key(site):
    toy = site.script("toy", body=FROM_SITE)
    for name in ("north", "south"):
        site.build(toy, env={**os.environ, "SITE_NAME": name})
        assert name in site.module_file("toy").read_text()


def test_a_secret_that_a_recipe_reads_is_stored_nowhere(site, tmp_path):
    body = "import os\npostinstallcmds = ['test -n %s' % os.getenv('SITE_TOKEN')]"
    env = {**os.environ, "SITE_TOKEN": "s3cr3t-value", "XDG_CACHE_HOME": str(tmp_path / "cache")}
    toy = site.recipe("toy", body)
    os.utime(site.recipes / toy, (1, 1))
    site.build(toy, env=env)
    assert not [file for file in tmp_path.rglob("*") if file.is_file() and b"s3cr3t" in file.read_bytes()]
