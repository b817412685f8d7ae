"""What each project and runtime of LLVM installs, for the sanity check."""

from collections.abc import Iterable

from msgspec import Struct


class Files(Struct, frozen=True):
    """Each is a list of words."""

    programs: str = ""
    archives: str = ""  # lib/libNAME.a
    others: str = ""
    shared: str = ""  # only where LLVM itself is a shared library
    folders: str = ""


_BY_PART = {
    "llvm": Files(shared="lib/libLLVM.so", folders="include/llvm include/llvm-c lib/cmake/llvm"),
    "clang": Files(
        "clang clang++ clang-cpp clang-cl clang-repl clang-tblgen c-index-test hmaptool amdgpu-arch nvptx-arch "
        "analyze-build intercept-build scan-build scan-build-py scan-view",
        "clangAST clangCrossTU clangFrontend clangInterpreter clangParse clangTooling",
        "lib/libclang.so lib/libclang-cpp.so",
        folders="lib/cmake/clang include/clang",
    ),
    "clang-tools-extra": Files(
        "clangd clang-tidy clang-query clang-move clang-include-fixer clang-include-cleaner clang-reorder-fields "
        "clang-apply-replacements clang-change-namespace modularize pp-trace",
        "clangTidy clangQuery clangIncludeFixer clangIncludeCleaner",
        folders="include/clang-tidy",
    ),
    "flang": Files(
        "flang-new bbc f18-parse-demo fir-opt tco",
        "FortranSemantics FortranLower FortranParser FortranDecimal FIRCodeGen HLFIRDialect flangFrontend",
        folders="lib/cmake/flang include/flang",
    ),
    "lld": Files(
        "lld ld.lld lld-link wasm-ld",
        "lldCOFF lldCommon lldELF lldMachO lldMinGW lldWasm",
        folders="lib/cmake/lld include/lld",
    ),
    "lldb": Files("lldb", shared="lib/liblldb.so", folders="include/lldb"),
    "mlir": Files(
        "mlir-opt mlir-pdll tblgen-to-irdl",
        "MLIRIR",
        "lib/libmlir_async_runtime.so lib/libmlir_arm_runner_utils.so lib/libmlir_c_runner_utils.so "
        "lib/libmlir_float16_utils.so",
        folders="lib/cmake/mlir include/mlir include/mlir-c",
    ),
    "polly": Files(archives="Polly PollyISL", shared="lib/LLVMPolly.so", folders="lib/cmake/polly include/polly"),
    "bolt": Files("llvm-bolt llvm-boltdiff llvm-bolt-heatmap"),
    "libunwind": Files(
        others="{runtime}/libunwind.a include/unwind.h include/libunwind.h include/mach-o/compact_unwind_encoding.h",
        shared="{runtime}/libunwind.so",
    ),
    "libcxx": Files(others="{runtime}/libc++.a", shared="{runtime}/libc++.so", folders="include/c++/v1"),
    "libcxxabi": Files(others="{runtime}/libc++abi.a", shared="{runtime}/libc++abi.so"),
}


def installed_by(parts: Iterable[str], runtime_dir: str, *, shared: bool) -> tuple[list[str], list[str]]:
    files, folders = [], []
    for each in (_BY_PART[part] for part in parts if part in _BY_PART):
        files += [f"bin/{name}" for name in each.programs.split()]
        files += [f"lib/lib{name}.a" for name in each.archives.split()]
        files += f"{each.others} {each.shared if shared else ''}".format(runtime=runtime_dir).split()
        folders += each.folders.split()
    return files, folders
