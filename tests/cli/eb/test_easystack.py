import re

import pytest

from stoker.config.easybuild.easystack import batches, native_batches, read_easystack
from stoker.errors import InputError


def test_values_stay_as_written_and_like_entries_are_joined(tmp_path):
    (file := tmp_path / "stack.yml").write_text(
        "easyconfigs:\n- a-1\n- b-1.eb:\n"
        "- c-1.eb:\n    options: &shared\n      umask: 027\n"
        "      try-software-version: 1.10\n      Disable-RPATH: TRUE\n"
        "- d-1.eb:\n    options:\n      <<: *shared\n"
        "- e-1.eb:\n    options: {filter-deps: [x, y], f: }\n"
    )
    found = [
        (names, {each.option.name: each.value for each in given}) for names, given in batches(read_easystack(file))
    ]
    assert found == [
        (["a-1.eb", "b-1.eb"], {}),
        (["c-1.eb", "d-1.eb"], {"umask": "027", "try-software-version": "1.10", "rpath": False}),
        (["e-1.eb"], {"filter-deps": ("x", "y"), "force": True}),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", ":1: there is no list of easyconfigs"),
        ("software:\n  a: 1", ":1: there is no list of easyconfigs"),
        ("easyconfigs:\n- a:\n  options:\n    robot: yes", ":2: an entry must name one recipe"),
        ("easyconfigs:\n- a:\n    options:\n      robt: yes", ":4: an entry has no option 'robt'"),
        ("easyconfigs:\n- a:\n    options:\n      from-pr: x", "numbers of pull requests"),
        ("easyconfigs:\n\t- a", ":2: this is not YAML"),
        ("easyconfigs: " + "[" * 30, "may nest 20 deep"),
        ("&loop {<<: *loop}", "expected `name: value`"),
    ],
    ids=range(8),
)
def test_mistakes_are_named(tmp_path, text, message):
    (file := tmp_path / "stack.yml").write_text(text)
    with pytest.raises(InputError, match=re.escape(message)):
        native_batches(file, [])
