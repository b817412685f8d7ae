import pytest
from hypothesis import given
from hypothesis import strategies as st

from stoker.store.query.symbols import read_symbols
from tests.store.fixtures import compile_c

SOURCE = "int wanted(void); __attribute__((weak)) int maybe(void); int offered(void) { return wanted() + maybe(); }"


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return compile_c(tmp_path_factory.mktemp("symbols") / "libf.so", SOURCE, "-s", "-nostdlib")


def test_what_a_library_offers_and_needs(library):
    symbols = read_symbols(str(library))
    assert (b"offered" in symbols.offered, symbols.needed) == (True, {b"wanted"})


@given(st.lists(st.tuples(st.integers(-700, 900), st.integers(0, 255)), max_size=8), st.integers(0, 20_000))
def test_a_damaged_file_raises_nothing(library, damage, length):
    content = bytearray(library.read_bytes())
    for offset, value in damage:
        content[offset] = value
    library.with_name("damaged").write_bytes(content[:length])
    symbols = read_symbols(str(library.with_name("damaged")))
    assert symbols is None or all(b"\0" not in name for name in symbols.offered | symbols.needed)
