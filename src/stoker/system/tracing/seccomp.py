"""Have the kernel announce each system call that names a file, as seccomp_unotify(2) describes.

Unlike ptrace this leaves debuggers and sanitizers alone, and unlike LD_PRELOAD it sees static programs.
"""

import ctypes
import errno
import fcntl
import os
import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from typing import Literal, NamedTuple

from stoker.system import linux

Effect = Literal["open", "run", "write", "move", "mkdir"]

AT_FDCWD = -100
FIRST_KERNEL = (5, 5)  # which can let an announced call go on

_LOAD, _IF_EQUAL, _IF_AT_LEAST, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x35, 0x45, 0x06
_NUMBER, _ARCHITECTURE, _ARGUMENTS = 0, 4, 16  # offsets in struct seccomp_data
_ALLOW, _ANNOUNCE = 0x7FFF0000, 0x7FC00000
_X32_CALLS = 0x40000000
_OPENS_OF_32_BITS = (5, 295, 322)  # open, and openat on x86 and on ARM: enough to notice such a program
_SET_MODE_FILTER, _SPEC_ALLOW, _NEW_LISTENER, _WAIT_KILLABLE = 1, 1 << 2, 1 << 3, 1 << 5
_PR_SET_NO_NEW_PRIVS = 38
_RECEIVE, _SEND, _SET_FLAGS = 0xC0502100, 0xC0182101, 0x40082104
_CONTINUE = _SYNC_WAKE_UP = 1
_NOTICE, _ANSWER, _INSTRUCTION = struct.Struct("QIIiIQ6Q"), struct.Struct("QqiI"), struct.Struct("HBBI")
_PATH_MAX = 4096


class _Shape(NamedTuple):
    """Which arguments of a call say what."""

    effect: Effect
    path: int
    folder: int | None = None  # the descriptor that a relative path starts at
    flags: int | None = None
    flags_by_address: bool = False
    origin: "_Shape | None" = None  # the file whose content gets the new name


class _Processor(NamedTuple):
    audit_number: int
    seccomp_call: int
    calls: dict[int, _Shape]


_OPENAT, _OPENAT2 = _Shape("open", 1, 0, 2), _Shape("open", 1, 0, 2, flags_by_address=True)
_EXECVE, _EXECVEAT = _Shape("run", 0), _Shape("run", 1, 0)
_FIRST, _FIRST_AT = _Shape("open", 0), _Shape("open", 1, 0)
_RENAMEAT, _LINKAT = _Shape("move", 3, 2, origin=_FIRST_AT), _Shape("write", 3, 2, origin=_FIRST_AT)
_SYMLINKAT, _UNLINKAT = _Shape("write", 2, 1), _Shape("write", 1, 0)
_MKDIRAT = _Shape("mkdir", 1, 0)
_X86_64 = {
    2: _Shape("open", 0, flags=1),
    59: _EXECVE,
    82: _Shape("move", 1, origin=_FIRST),  # rename
    83: _Shape("mkdir", 0),
    85: _Shape("write", 0),  # creat
    86: _Shape("write", 1, origin=_FIRST),  # link
    87: _Shape("write", 0),  # unlink
    88: _Shape("write", 1),  # symlink
    257: _OPENAT,
    258: _MKDIRAT,
    263: _UNLINKAT,
    264: _RENAMEAT,
    265: _LINKAT,
    266: _SYMLINKAT,
    316: _RENAMEAT,
    322: _EXECVEAT,
    437: _OPENAT2,
}
_AARCH64 = {
    34: _MKDIRAT,
    35: _UNLINKAT,
    36: _SYMLINKAT,
    37: _LINKAT,
    38: _RENAMEAT,
    56: _OPENAT,
    221: _EXECVE,
    276: _RENAMEAT,
    281: _EXECVEAT,
    437: _OPENAT2,
}
_PROCESSORS = {"x86_64": _Processor(0xC000003E, 317, _X86_64), "aarch64": _Processor(0xC00000B7, 277, _AARCH64)}

_libc = ctypes.CDLL(None, use_errno=True)


class _Span(ctypes.Structure):
    _fields_ = (("start", ctypes.c_void_p), ("size", ctypes.c_size_t))


def listen() -> int | None:
    """From now on, this process and its descendants wait at each such call until the returned descriptor answers.

    None if the system does not allow that, or if they already have a listener.
    """
    system = os.uname()
    processor = _PROCESSORS.get(system.machine)
    if processor is None or tuple(map(int, re.findall(r"\d+", system.release)[:2])) < FIRST_KERNEL:
        return None
    if os.path.realpath("/proc/self") != f"/proc/{os.getpid()}":  # it is that of another namespace
        return None
    listener = _install(processor)
    if listener == -errno.EACCES:
        linux.prctl(_PR_SET_NO_NEW_PRIVS, 1)
        listener = _install(processor)
    return listener if listener >= 0 else None


def _install(processor: _Processor) -> int:
    """The listener, or the negative number of an error."""
    code = b"".join(_INSTRUCTION.pack(*instruction) for instruction in _filter(processor))
    buffer = ctypes.create_string_buffer(code)
    program = struct.pack("HP", len(code) // _INSTRUCTION.size, ctypes.addressof(buffer))
    for flags in (_NEW_LISTENER | _SPEC_ALLOW | _WAIT_KILLABLE, _NEW_LISTENER | _SPEC_ALLOW):
        listener: int = _libc.syscall(*map(ctypes.c_long, (processor.seccomp_call, _SET_MODE_FILTER, flags)), program)
        if listener >= 0:
            return listener
    return -ctypes.get_errno()


def _filter(processor: _Processor) -> Iterator[tuple[int, int, int, int]]:
    """A BPF program. Each instruction has its operation, how many to skip if true and if false, and its operand."""
    allow, announce = (_RETURN, 0, 0, _ALLOW), (_RETURN, 0, 0, _ANNOUNCE)
    foreign = [(_LOAD, 0, 0, _NUMBER)]
    for number in _OPENS_OF_32_BITS:
        foreign += ((_IF_EQUAL, 0, 1, number), announce)
    yield from ((_LOAD, 0, 0, _ARCHITECTURE), (_IF_EQUAL, len(foreign) + 1, 0, processor.audit_number))
    yield from (*foreign, allow)
    yield from ((_LOAD, 0, 0, _NUMBER), (_IF_AT_LEAST, 0, 1, _X32_CALLS), announce)
    for number, shape in processor.calls.items():
        if shape.flags is None or shape.flags_by_address:
            yield from ((_IF_EQUAL, 0, 1, number), announce)
        else:
            yield from ((_IF_EQUAL, 0, 4, number), (_LOAD, 0, 0, _ARGUMENTS + 8 * shape.flags))
            yield from ((_IF_ANY_BIT, 0, 1, os.O_PATH), allow, announce)
    yield allow


class FileCall(NamedTuple):
    process: int
    effect: Effect
    path: bytes  # absolute, but not tidied
    flags: int
    origin: bytes | None  # of a rename or a hard link


class UnreadableCallError(Exception):
    """The call is that of a 32-bit program, or of one that hides its memory."""


class Listener:
    """The other end of `listen`."""

    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor
        self._processor = _PROCESSORS[os.uname().machine]
        self._waiting: int | None = None
        self._buffer = ctypes.create_string_buffer(_PATH_MAX)
        self._ours, self._theirs = _Span(ctypes.addressof(self._buffer), _PATH_MAX), _Span(0, _PATH_MAX)
        one, none = ctypes.c_ulong(1), ctypes.c_ulong(0)
        self._spans = (ctypes.byref(self._ours), one, ctypes.byref(self._theirs), one, none)
        with suppress(OSError):  # Linux 6.6 can switch straight between the two processes
            fcntl.ioctl(descriptor, _SET_FLAGS, _SYNC_WAKE_UP)

    def receive(self, ignored: int) -> FileCall | None:
        """The next call, which waits for `release`. None for one of the process `ignored`, or one that must fail."""
        try:
            notice = fcntl.ioctl(self.descriptor, _RECEIVE, bytes(_NOTICE.size))
            self._waiting, process, _, number, architecture, _, *arguments = _NOTICE.unpack(notice)
            if architecture != self._processor.audit_number or number >= _X32_CALLS:
                raise UnreadableCallError
            return None if process == ignored else self._decoded(process, self._processor.calls[number], arguments)
        except OSError as error:
            if error.errno in (errno.ENOENT, errno.ESRCH, errno.EINTR, errno.EFAULT):
                return None
            raise UnreadableCallError from None

    def release(self) -> None:
        if self._waiting is not None:
            answer, self._waiting = _ANSWER.pack(self._waiting, 0, 0, _CONTINUE), None
            try:  # noqa: SIM105, as this runs for every call
                fcntl.ioctl(self.descriptor, _SEND, answer)
            except FileNotFoundError:
                pass  # a signal has ended its wait

    def _decoded(self, process: int, shape: _Shape, arguments: list[int]) -> FileCall:
        flags = 0 if shape.flags is None else arguments[shape.flags]
        if shape.flags_by_address:
            flags = ctypes.c_int.from_buffer(self._memory(process, flags)).value
        origin = self._path(process, shape.origin, arguments) if shape.origin else None
        return FileCall(process, shape.effect, self._path(process, shape, arguments), flags, origin)

    def _path(self, process: int, shape: _Shape, arguments: list[int]) -> bytes:
        path = self._memory(process, arguments[shape.path]).value
        if not path.startswith(b"/"):
            folder = AT_FDCWD if shape.folder is None else ctypes.c_int(arguments[shape.folder]).value
            start = os.readlink(
                b"/proc/%d/cwd" % process if folder == AT_FDCWD else b"/proc/%d/fd/%d" % (process, folder)
            )
            path = start + b"/" + path if path else start
        return path

    def _memory(self, process: int, address: int) -> "ctypes.Array[ctypes.c_char]":
        self._theirs.start = address
        if _libc.process_vm_readv(process, *self._spans) < 0:
            raise OSError(ctypes.get_errno(), "process_vm_readv")
        return self._buffer
