"""A warm plan says what a cold one would, though it asks no builder."""

import pytest

from stoker.api.planning import plan_for
from stoker.builders.generic.bundle import Bundle
from stoker.lifecycle import registry, remembered
from stoker.lifecycle.lookup import builder_class
from stoker.recipe.collection import cache
from stoker.recipe.collection.index import default_collection
from stoker.settings import settings_under


@pytest.fixture
def support(shelf, monkeypatch):
    monkeypatch.setattr(cache, "SETTLE_SECONDS", 0)

    def support(**choices):
        settings = settings_under(shelf.root / "prefix", recipes=(shelf.folder,), **choices)
        return plan_for(["top-1.eb"], settings).steps[-1].support

    return support


def test_it_is_remembered_until_the_code_changes(shelf, support, monkeypatch):
    shelf.add("top")
    before = support()
    monkeypatch.setattr(Bundle, "revision", 99, raising=False)
    assert support() == before
    monkeypatch.setattr(remembered, "_code_stamp", lambda: "edited")
    assert "Bundle:99" in support().revision


def test_nothing_is_remembered_once_a_site_has_builders(shelf, support, monkeypatch):
    shelf.add("top")
    support()
    monkeypatch.setattr(Bundle, "revision", 99, raising=False)
    monkeypatch.setattr(remembered, "site_builders", lambda: {"EB_Own": None})
    assert "Bundle:99" in support().revision


def test_it_follows_the_recipe_and_the_settings(shelf, support):
    shelf.add("top", postinstallcmds=["wget https://example.org/data"])
    assert [len(support(**choices).cautions) for choices in ({}, {"allow_network": ("top",)}, {})] == [1, 0, 1]
    (hooks := shelf.root / "hooks.py").touch()
    assert "hooks" in support(hooks=hooks, hooks_for=("top",)).reason
    assert "stop" in support(try_amend=("stop=nowhere",)).reason
    assert support().kind == "native"
    shelf.add("top", skipsteps=["package"])
    assert "package" in support().reason


def test_a_caution_about_files_is_not_remembered(shelf, support):
    shelf.add("top", easyblock="EB_TensorFlow", version="2.13.0", file="top-1.eb")
    assert "third-party archives" in support().downloads[0]
    (shelf.root / "prefix/sources/t/TensorFlow/bazel").mkdir(parents=True)
    assert support().downloads == ()


def test_the_caution_about_gpus_follows_the_machine(shelf, support, monkeypatch):
    shelf.add("CUDA")
    top = shelf.add("top", easyblock="EB_TensorFlow", version="2.18.1", needs=["CUDA"])
    settings = settings_under(shelf.root / "prefix", recipes=(shelf.folder,), allow_network=("top",))
    for found, warnings in (((), 1), (("8.0",), 0), ((), 1)):
        monkeypatch.setattr("stoker.plan.cuda.detect_capabilities", lambda found=found: found)
        assert sum("which GPUs" in text for text in plan_for([str(top)], settings).warnings) == warnings


def test_builders_read_no_setting_that_the_question_lacks(tmp_path):
    settings, read = settings_under(tmp_path, recipes=(default_collection(),)), set()

    class Watched:
        def __getattr__(self, name):
            read.add(name)
            return getattr(settings, name)

    for spec in plan_for(["TensorFlow-2.18.1-foss-2024a.eb"], settings).steps:
        if spec.support.kind == "native" and not registry.cautions_vary(spec.recipe, None):
            for part in spec.recipe.parts:
                builder_class(part.easyblock).cautions(spec.recipe, part, Watched())
                builder_class(part.easyblock).downloads(spec.recipe, part, Watched())
                builder_class(part.easyblock).online_commands(spec.recipe, part, Watched())
    assert read <= set(remembered.SETTINGS_ASKED)
