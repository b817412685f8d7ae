"""Apply a recipe's patch with the `patch` program, and say why when that fails."""

import os
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from stoker.errors import InputError, StokerError
from stoker.recipe.model import Patch
from stoker.sources import diff
from stoker.sources.archives.compression import DamagedArchiveError, decompressed
from stoker.sources.layout import beside_recipe
from stoker.sources.verify import head_of
from stoker.sources.web_pages import is_a_page
from stoker.system.text import decode

MAX_BYTES = 256 << 20


class AlreadyAppliedError(StokerError):
    pass


def apply_patch(patch: Patch, file: Path, folder: Path, run: Callable[[str, Path], None]) -> None:
    """`folder` is where the sources lie; the patch's own subfolder starts there."""
    try:
        _apply(patch, file, folder, run)
    except StokerError as error:  # `file` is the build's copy, which nobody should mend
        error.file = str(next(filter(os.path.isfile, beside_recipe(patch.file)), file))
        raise


def _apply(patch: Patch, file: Path, folder: Path, run: Callable[[str, Path], None]) -> None:
    if patch.copy_to is not None:
        _copy(file, folder, patch.copy_to)
        return
    folder = folder / (patch.subdir or "")
    if not folder.is_dir():
        raise InputError(f"the folder to apply it in, {folder}, does not exist", file=file)
    text = _read(file)
    sections = diff.sections(text)
    level = patch.level if patch.level is not None else _guess_level(sections, file, folder)
    adapted = diff.with_line_endings_of(sections, folder, level)
    options = " ".join(filter(None, ["--binary" if adapted else "", patch.options]))
    with _as_file(adapted or text, file, folder) as plain:
        words = f"-p{level} {options}".strip()
        if b"\nGIT binary patch" in text:
            # Inside another repository, git would skip every file that lies outside the working folder.
            command = f"GIT_DIR=/dev/null git apply -p{level} {shlex.quote(str(plain))}"
        else:
            command = f"patch --batch --forward {words} -i {shlex.quote(str(plain))}"
        missing = diff.missing_files(sections, folder, level)
        try:
            run(command, folder)
        except StokerError as error:
            if _is_applied(plain, folder, level, bool(adapted)):
                hint = "this version of the sources has the change: drop the patch and its checksum from the recipe"
                raise AlreadyAppliedError("the patch is already applied", file=file, hint=hint) from error
            raise _failure(error, file, folder, missing, diff.rejects(sections, folder, level)) from error


def plain_command(patch: Patch, file: Path, folder: Path) -> str:
    """The one that EasyBuild runs in `folder`, as a site's hooks expect it."""
    level = patch.level if patch.level is not None else _guess_level(diff.sections(_read(file)), file, folder)
    return f"patch {patch.options or ''} -p{level} -i {shlex.quote(str(file))}"


def _copy(file: Path, folder: Path, copy_to: str) -> None:
    target = folder / copy_to
    if target.is_dir() or copy_to.endswith("/"):
        target /= file.name
    target.parent.mkdir(parents=True, exist_ok=True)
    target.unlink(missing_ok=True)
    shutil.copy(file, target)


def _read(file: Path) -> bytes:
    try:
        text = _unpacked(file)
    except DamagedArchiveError as error:
        raise InputError(f"can't read the patch: {error}", file=file) from None
    if len(text) > MAX_BYTES:
        raise InputError(f"the patch is larger than {MAX_BYTES >> 20} MiB", file=file)
    first_line, newline, rest = text.partition(b"\n")
    if b"\0" in first_line[:8]:
        raise InputError("the patch is saved as UTF-16", file=file, hint="save it in the encoding of the sources")
    # An editor may have added a byte order mark and dropped the last newline, and `patch` would stumble over either.
    # Only the first line can go through text: the others hold the bytes of the sources.
    text = decode(first_line).encode() + newline + rest
    return text if text.endswith(b"\n") else text + (b"\r\n" if b"\r\n" in text[-200:] else b"\n")


def _unpacked(file: Path) -> bytes:
    if file.suffix == ".zip":
        from stoker.sources.archives.zip import only_file_in

        return only_file_in(file, MAX_BYTES + 1)
    with decompressed(file) as stream:
        return stream.read(MAX_BYTES + 1)


def _guess_level(sections: list[diff.DiffSection], file: Path, folder: Path) -> int:
    names = [name for section in sections for name in section.names]
    if not names:
        what = "a web page" if is_a_page(head_of(file), file.name) else "not a unified or context diff"
        hint = "give a plain diff its level, as in ('x.patch', 1), and a file to copy its folder, as in ('x.c', 'src')"
        raise InputError(f"the patch is {what}", file=file, hint=hint)
    level = diff.guess_level(sections, folder)
    if level is None and not diff.changed(sections):
        hint = f"give it in the recipe, as in ({file.name!r}, 1): it is how many folders to drop from {names[-1]}"
        raise InputError("the patch only adds files, so its level can't be told", file=file, hint=hint)
    if level is None:
        shown = ", ".join(list(dict.fromkeys(section.names[-1] for section in sections if section.names))[:3])
        hint = "is the patch for another version, or for a subfolder, as in ('x.patch', 'src')?"
        raise StokerError(f"none of the files that it patches is in {folder}: {shown}", file=file, hint=hint)
    return level


@contextmanager
def _as_file(text: bytes, original: Path, folder: Path) -> Iterator[Path]:
    if original.stat().st_size == len(text) and original.read_bytes() == text:
        yield original.absolute()
        return
    with tempfile.NamedTemporaryFile(dir=folder, prefix=f".{original.name[:100]}-") as copy:
        copy.write(text)
        copy.flush()
        yield Path(copy.name)


def _is_applied(file: Path, folder: Path, level: int, binary: bool) -> bool:
    """Whether it could be taken back. It is not, if the failed attempt itself applied the part that fits."""
    command = ["patch", "--dry-run", "--force", "--reverse", "--fuzz=0", f"-p{level}", "-i", str(file)]
    with suppress(OSError):
        command += ["--binary"] if binary else []
        return subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True).returncode == 0
    return False


def _failure(error: StokerError, file: Path, folder: Path, missing: list[str], rejects: list[Path]) -> StokerError:
    if missing:
        cause = f"the patch does not apply: there is no {', '.join(missing[:3])} in {folder}"
        return StokerError(cause, file=file, hint="check its level, and that it is meant for this version")
    if rejects:
        names = ", ".join(os.path.relpath(reject, folder).removesuffix(".rej") for reject in rejects[:5])
        hint = f"it may be meant for another version; the hunks that failed are in {rejects[0]}"
        return StokerError(f"the patch does not apply to {names}", file=file, hint=hint)
    return StokerError(f"the patch does not apply: {error.cause}", file=file, hint=error.hint)
