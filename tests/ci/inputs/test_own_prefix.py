import shutil


def test_a_branchs_recipe_is_built_beside_the_sites_install(checkout, site):
    words = ("--prefix", site.prefix, "--recipes", site.recipes)
    site.script("base", "echo base > value")
    site.build(recipe := site.script("lib", "cp $EBROOTBASE/value base; echo production > value", needs=["base"]))
    before = (site.installed("lib") / "easybuild/stoker-manifest.json").read_text()
    checkout.write('[jobs.a]\nrecipes = "lib-1.0.eb"\nrun = "cat $EBROOTLIB/{value,base} > out"\noutputs = "out"')
    for version, options in (("branch", ()), ("later", ()), ("production", ("--rebuild",)), ("production", ())):
        shutil.copy(site.recipes / recipe, checkout.root)
        text = (checkout.root / "lib-1.0.eb").read_text()
        checkout.write(files={"lib-1.0.eb": text.replace("production", version)})
        checkout.ran(*words, *options)
        assert (checkout.root / "out").read_text() == f"{version}\nbase\n"
    assert (site.installed("lib") / "easybuild/stoker-manifest.json").read_text() == before
    assert not (checkout.root / ".stoker/prefix/software/base").exists()
    assert [each.name for each in (checkout.root / ".stoker/prefix/software/lib").iterdir()] == ["1.0"]
