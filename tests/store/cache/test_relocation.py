"""Real programs are built in one prefix, which is then deleted, and run in another."""

import bz2
import compileall
import gzip
import io
import lzma
import marshal
import os
import subprocess
import sys
import zipfile

import pytest
import zstandard

from stoker.store.cache.entry import Folders, NotRelocatableError
from stoker.store.cache.relocation import Relocation
from stoker.store.inventory import differences
from stoker.store.links.elf import read_elf
from stoker.system.files import remove_tree
from tests.store.cache.caching import push_all, restore
from tests.store.fixtures import compile_c, install, output_of, store_at, write_files

SHORTER, SAME_LENGTH, LONGER = "p", "yvurs", "a/much/" + "longer" * 12
anywhere = pytest.mark.parametrize("target", [SHORTER, SAME_LENGTH, LONGER], ids=["shorter", "same", "longer"])


@pytest.fixture
def move(open_folder):
    """Install pkg/1 with `fill(root)`, and restore it under another prefix. Gives its new root, or the refusals."""

    def move(fill, target):
        first = store_at(open_folder / "first")
        spec = install(first, "pkg/1", staged=False, fill=fill)
        push_all(first, open_folder / "cache")
        remove_tree(open_folder / "first")
        move.store = restore(spec, open_folder / target, open_folder / "cache")
        if isinstance(move.store, list):
            return move.store
        assert differences(move.store.install_dir("pkg/1")) == []
        return move.store.install_dir("pkg/1")

    return move


@anywhere
def test_text_links_and_scripts(move, open_folder, target):
    def fill(root):
        write_files(root, {"bin/hello": f"#!{root}/bin/sh\necho {root}\n", "easybuild/pkg.eb": str(root)})
        write_files(root, {"x.pc": f"-L{root.parents[1]}/dep/2/lib \udce9 {root.parents[1]}-other"})
        (root / "bin/sh").symlink_to("/bin/sh")
        (root / "hello").symlink_to(root / "bin/hello")
        os.link(root / "x.pc", root / "y.pc")

    root = move(fill, target)
    assert output_of(root / "hello") == str(root)
    expected = f"-L{root.parents[1]}/dep/2/lib \udce9 {open_folder}/first/software-other"
    assert (root / "y.pc").read_bytes() == os.fsencode(expected)
    assert (root / "easybuild/pkg.eb").read_text() == f"{open_folder}/first/software/pkg/1"


@anywhere
def test_rpaths_keep_their_kind_and_debug_information_is_no_obstacle(move, target):
    def fill(root):
        header = "#include <assert.h>\nstatic inline int answer(int x) { assert(x); return x; }"
        write_files(root, {"include/a.h": header})
        source = f'#include "{root}/include/a.h"\nint get(int x) {{ return answer(x); }}'
        library = compile_c(root / "lib/liba.so", source, "-g")
        subprocess.run(["ar", "rc", root / "lib/liba.a", compile_c(root / "a.o", source, "-g", "-c")], check=True)
        by_path = compile_c(root / "lib/libb.so", "int b;", f"-Wl,-soname,{root}/lib/libb.so")
        main = '#include <stdio.h>\nint get(int);\nint main(void) { printf("%d", get(42)); }'
        for name, tags in (("rpath", "disable"), ("runpath", "enable")):
            compile_c(root / "bin" / name, main, library, by_path, f"-Wl,--{tags}-new-dtags,-rpath,{root}/lib:$ORIGIN")

    root = move(fill, target)
    for name in ("rpath", "runpath"):
        assert output_of(root / "bin" / name) == "42"
        assert getattr(read_elf(root / "bin" / name), name).value == f"{root}/lib:$ORIGIN"


def reader_of(file):
    def fill(root):
        write_files(root, {file: "data"})
        source = f'#include <stdio.h>\nint main(void) {{ puts("{root}/{file}"); return !fopen("{root}/{file}", "r"); }}'
        compile_c(root / "bin/reader", source, f"-Wl,-rpath,{root}/lib")

    return fill


@pytest.mark.parametrize("target", [SHORTER, SAME_LENGTH])
def test_a_compiled_in_path_is_rewritten_where_it_fits(move, target):
    root = move(reader_of("share/data"), target)
    assert output_of(root / "bin/reader").endswith(f"{root}/share/data")


def test_a_compiled_in_path_that_would_grow_is_refused_before_any_download(move, open_folder):
    assert move(reader_of("share/data"), "first2") == [
        f"it can't be relocated: bin/reader has the path {open_folder}/first/software/pkg/1/share/data compiled in, "
        "and this prefix is longer by 1"
    ]


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="looks for instructions of x86")
@pytest.mark.parametrize("before", ["", "-I", "PATH="])
def test_a_path_that_the_compiler_cut_into_pieces_is_refused(move, before):
    def fill(root):
        path = f"{before}{root}/share".encode()
        pieces = [int.from_bytes(path[at : at + 8], "little") for at in range(0, len(path), 8)]
        copying = "".join(f"to[{index}] = {piece}L;" for index, piece in enumerate(pieces))  # as strcpy is inlined
        compile_c(root / "lib/liba.so", f"void where(long *to) {{ {copying} }}")

    assert "lib/liba.so holds" in move(fill, SAME_LENGTH)[0]


@pytest.mark.parametrize("target", [SAME_LENGTH, "first"])
def test_a_path_under_a_checksum_stays_in_its_prefix(move, target):
    def fill(root):
        with zipfile.ZipFile(root / "a.jar", "w") as jar:
            jar.writestr("home", str(root))

    found = move(fill, target)
    assert zipfile.ZipFile(found / "a.jar").testzip() is None if target == "first" else "a.jar holds" in found[0]


def deflated(text):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as jar:
        jar.writestr("config", text)
    return content.getvalue()


DISGUISES = {
    "jar": deflated,
    "gzip": gzip.compress,
    "bzip2": bz2.compress,
    "xz": lzma.compress,
    "zstd": zstandard.compress,
    "json": lambda text: text.replace(b"/", b"\\/"),
    "url": lambda text: text.replace(b"/", b"%2F"),
}


@pytest.mark.parametrize("form", DISGUISES)
def test_a_compressed_or_escaped_path_stays_in_its_prefix(move, form):
    refusals = move(
        lambda root: (root / "config").write_bytes(DISGUISES[form](f"data={root}\n".encode() * 99)), SHORTER
    )
    assert "config holds" in refusals[0]


def test_manuals_and_files_that_only_look_compressed_are_no_obstacle(move):
    def fill(root):
        write_files(root, {form: disguise(b"text" * 99)[:-9] + b"!" for form, disguise in DISGUISES.items()})
        write_files(root, {"share/man/man1/a.1.gz": gzip.compress(f"see {root}/etc".encode() * 99)})

    assert (move(fill, LONGER) / "share/man").is_dir()


def test_a_folder_at_the_top_is_told_from_the_ends_of_other_paths():
    relocation = Relocation(Folders("/software", "/software", "/mods"), Folders("/new", "/new", "/mods"))
    others = b" https://www.gnu.org/software/make/manual ./software ${X}y/software/a.py"
    ours = b"%b -I%b ${A:-%b} \\n%b/GCC/12.2"
    assert relocation.moved(ours % ((b"/software",) * 4) + others) == ours % ((b"/new",) * 4) + others


@anywhere
def test_every_name_of_a_hard_link_is_relocated(move, open_folder, target):
    def fill(root):
        write_files(root, {"a.py": "", "__pycache__/a.x.pyc": f"\0\0\0\0\0\0-I{root}/include"})
        os.link(root / "__pycache__/a.x.pyc", root / "__pycache__/a.x.opt-1.pyc")
        # The linker keeps the name `lib` as the end of the RPATH.
        library = compile_c(root / "lib/liba.so", "int lib(void) { return 0; }")
        main = "int lib(void); int main(void) { return lib(); }"
        os.link(compile_c(root / "bin/one", main, library, f"-Wl,-rpath,{root}/lib"), root / "bin/two")

    root = move(fill, target)
    assert [output_of(root / "bin" / name) for name in ("one", "two")] == ["", ""]
    assert list((root / "__pycache__").iterdir()) == []


def test_lost_translations_are_a_warning(move):
    move(reader_of("share/locale"), LONGER)
    assert "stay untranslated" in move.store.manifest("pkg/1").warnings[0]


def test_a_first_line_that_the_kernel_would_cut_is_refused(move):
    with pytest.raises(NotRelocatableError, match="the #! line of bin/tool"):
        move(lambda root: write_files(root, {"bin/tool": f"#!{root}/bin/sh\n"}), "x" * 250)


@anywhere
def test_compiled_python_stays_valid(move, target):
    def fill(root):
        plain = "def where():\n    return where.__code__.co_filename\n"
        write_files(root, {"plain.py": plain, "config.py": f"FLAGS = '-I{root}/include'\n"})
        compileall.compile_dir(root, quiet=1)

    root = move(fill, target)
    [compiled] = (root / "__pycache__").iterdir()
    assert marshal.loads(compiled.read_bytes()[16:]).co_filename == f"{root}/plain.py"
    script = "import plain, config; print(plain.where(), config.FLAGS)"
    assert output_of(sys.executable, "-c", script, cwd=root) == f"{root}/plain.py -I{root}/include"
    assert differences(root) == [], "Python found the compiled file out of date"
