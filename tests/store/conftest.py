import os
import tempfile
from pathlib import Path

import pytest

from stoker.system.files import remove_tree
from tests.store.fixtures import store_at


@pytest.fixture
def open_folder():
    """A folder that every user can enter. It is in memory where possible, as a rebuild waits for the disk."""
    folder = Path(tempfile.mkdtemp(dir="/dev/shm" if os.access("/dev/shm", os.W_OK) else None))
    folder.chmod(0o777)
    yield folder
    remove_tree(folder)


@pytest.fixture
def store(open_folder):
    return store_at(open_folder / "prefix")
