import bz2
import gzip
import lzma

import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from stoker.errors import InputError
from stoker.system import logs
from stoker.system.logs import LogSource, lines_in

TEXT = "".join(f"größe {number}\n" for number in range(3000))
COMPRESSORS = [gzip.compress, bz2.compress, lzma.compress, zstandard.compress]


@pytest.mark.parametrize("compress", [bytes, *COMPRESSORS])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "latin-1"])
def test_the_text_is_the_same_however_it_is_stored(tmp_path, monkeypatch, compress, encoding):
    monkeypatch.setattr(logs, "BLOCK_SIZE", 999)
    content, seen = TEXT.encode(encoding), []
    (tmp_path / "log").write_bytes(compress(content[:77]) + compress(content[77:]))
    source = LogSource(tmp_path / "log", seen.append)
    assert (b"".join(source.blocks()).decode(), b"".join(seen), source.damage) == (TEXT, content, None)


@pytest.mark.parametrize("compress", COMPRESSORS)
def test_a_missing_end_is_noticed(tmp_path, compress):
    (tmp_path / "log").write_bytes(compress(b"first\n") + compress(TEXT.encode())[:-9])
    source = LogSource(tmp_path / "log")
    assert "".join(source.pieces()).startswith("first\n")
    assert "cut off" in source.damage


def test_what_cannot_be_read_is_named(tmp_path):
    with pytest.raises(InputError, match=f"{tmp_path}: cannot be read: Is a directory"):
        list(LogSource(tmp_path).pieces())


@given(st.lists(st.text("a\r\n\x85", max_size=5)))
def test_lines_do_not_depend_on_the_pieces(pieces):
    text = "".join(pieces)
    assert list(lines_in(pieces, 10**6)) == (text.removesuffix("\n").split("\n") if text else [])
