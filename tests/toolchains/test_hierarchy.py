import pytest

from stoker.recipe.collection.index import RecipeIndex, default_collection
from stoker.recipe.model import ToolchainName
from stoker.toolchains.hierarchy import hierarchy
from stoker.toolchains.table import SUBTOOLCHAINS
from tests.plan.shelf import Shelf


def levels(toolchain, folder):
    found = hierarchy(ToolchainName(*toolchain.split("/")), RecipeIndex([folder], None))
    return " ".join(f"{level.name}/{level.version}" for level in found)


@pytest.mark.parametrize(
    "expected",
    [
        "system/system",
        "foss/2024a gompi/2024a gfbf/2024a GCC/13.3.0 GCCcore/13.3.0",
        "intel/2023a iimpi/2023a iimkl/2023a intel-compilers/2023.1.0 GCCcore/12.3.0",
        "lfoss/2025b lompi/2025b lfbf/2025b llvm-compilers/20.1.8 GCCcore/14.3.0",
        "nvompi/2022.07 NVHPC/22.7-CUDA-11.7.0 GCCcore/11.3.0",
        "NVHPC/25.3-CUDA-12.8.0 nvidia-compilers/25.3-CUDA-12.8.0 GCCcore/14.2.0",
    ],
)
def test_public_hierarchies(expected):
    assert levels(expected.split()[0], default_collection()) == expected


def test_a_sites_own_toolchain_stands_on_those_that_it_mentions(tmp_path):
    shelf = Shelf(tmp_path)
    shelf.add("GCC", needs=["GCCcore"])
    shelf.add("mine", needs=[("tool", "3", "", ("GCCcore", "1")), "GCC"])
    assert levels("mine/1", shelf.folder) == "mine/1 GCC/1 GCCcore/1"


def test_the_table_is_closed():
    assert {name for below in SUBTOOLCHAINS.values() for name in below} <= SUBTOOLCHAINS.keys()
