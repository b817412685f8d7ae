import pytest
from hypothesis import given
from hypothesis import strategies as st

from stoker.errors import InputError
from stoker.system.text import decode, decode_pieces, read_text, read_unix_text

TEXT = "name = 'café'\nb = 2\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "latin-1"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, encoding, line_end):
    (tmp_path / "file").write_bytes(TEXT.replace("\n", line_end).encode(encoding))
    assert read_unix_text(tmp_path / "file", "it", 1024) == TEXT


def test_a_latin_1_byte_does_not_garble_the_utf_8_around_it():
    assert decode("é".encode() + "ü".encode("latin-1") + "ß".encode()) == "éüß"


@given(st.binary())
def test_bytes_that_are_kept_can_be_written_back(content):
    assert decode(b"\xef\xbb\xbf" + content, keep_bytes=True).encode(errors="surrogateescape") == content


@given(st.sampled_from([b"", b"\xef\xbb\xbf", b"\xff\xfe"]), st.binary(), st.integers(0, 20))
def test_where_a_stream_is_cut_changes_nothing(mark, content, cut):
    data = mark + content
    assert "".join(decode_pieces([data[:cut], data[cut:]])) == decode(data)


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"a\nb\0", ":2: this is not text"), (b"a" * 65537, "the list may hold at most 64 KiB")],
    ids=["binary", "large"],
)
def test_what_is_no_small_text_is_refused(tmp_path, content, message):
    (tmp_path / "file").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_text(tmp_path / "file", "the list", 65536)
