"""Whatever a config file or an easystack holds, it is read, or refused with a message."""

from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stoker.cli.eb.show import show_config
from stoker.cli.eb.words import parse_words
from stoker.config.choices import settings_from
from stoker.config.easybuild.easystack import native_batches
from stoker.config.easybuild.standing import read_configuration
from stoker.config.easybuild.table import eb_options
from stoker.config.easybuild.translate import choices_from
from stoker.errors import InputError

NAMES = st.sampled_from([name for name, option in eb_options().items() if option.use == "setting"])
PIECES = ("0", "-1", "true", "no", "a", "/", "~", ",", ":", "=", "%", "%(HOME)s", "[", "]", "\n", " ", "é", "*a", "&a ")
ENTRIES = st.lists(st.tuples(NAMES, st.lists(st.sampled_from(PIECES), max_size=3).map("".join)), max_size=3)


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return tmp_path_factory.mktemp("text") / "file"


@given(ENTRIES)
def test_config_files(file, entries):
    file.write_text("[config]\n" + "".join(f"{name} = {value}\n" for name, value in entries), encoding="utf-8")
    with suppress(InputError):
        configuration = read_configuration(parse_words([f"--configfiles={file}"])[0])
        assert settings_from(choices_from(configuration)).software_dir.is_absolute()
        assert any(line.startswith("installpath ") for line in show_config(configuration))


@given(ENTRIES)
def test_easystacks(file, entries):
    options = "".join(f"      {name}: {value}\n" for name, value in entries)
    file.write_text(f"easyconfigs:\n- a-1:\n    options:\n{options}", encoding="utf-8")
    with suppress(InputError):
        assert native_batches(file, [])[0][0] == ["a-1.eb"]
