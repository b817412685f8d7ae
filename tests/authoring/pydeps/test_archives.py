import io
import tarfile

import pytest

from stoker.authoring.pydeps.archives import read_archive
from stoker.errors import StokerError


@pytest.fixture
def sdist(tmp_path):
    members = {
        "big-1/data.bin": bytes(3_000_001),
        "big-1/big/__init__.py": b"",
        "big-1/PKG-INFO": b"Metadata-Version: 2.2\nName: big\nRequires-Dist: six\n",
    }
    with tarfile.open(path := tmp_path / "big-1.tar.gz", "w:gz") as archive:
        for name, content in members.items():
            header = tarfile.TarInfo(name)
            header.size = len(content)
            archive.addfile(header, io.BytesIO(content))
    return path


def test_metadata_is_found_behind_a_large_file(sdist):
    contents = read_archive(sdist)
    assert (contents.metadata.requires, contents.modules) == (("six",), {"big"})


def test_an_archive_that_is_cut_short_is_refused(sdist):
    sdist.write_bytes(sdist.read_bytes()[:1000])
    with pytest.raises(StokerError, match="can't read big-1"):
        read_archive(sdist)
