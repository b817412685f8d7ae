"""A network namespace in which the machine reaches only itself, under every name and address that it has."""

import ctypes
import fcntl
import os
import socket
import struct
import time
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile

from stoker.system import linux

SIOCGIFCONF = 0x8912
SIOCSIFFLAGS = 0x8914
SIOCSIFADDR = 0x8916
SIOCSIFNETMASK = 0x891C
IFF_UP_LOOPBACK_RUNNING = 0x1 | 0x8 | 0x40
INTERFACE_REQUEST = struct.Struct("16sH2x4s16x")
MOST_ADDRESSES = 64
MOST_SECONDS_TO_CONFIRM = 2
SECOND_LOOPBACK = "127.0.0.2"  # getaddrinfo finds no localhost unless there is an address besides 127.0.0.1
HOSTS = Path("/etc/hosts")


def leave_network() -> None:
    """For the calling thread, and the processes that it starts."""
    ipv4, ipv6 = _own_ipv4_addresses(), _own_ipv6_addresses()
    linux.unshare(linux.CLONE_NEWNET)
    with socket.socket() as control:
        fcntl.ioctl(control, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP_LOOPBACK_RUNNING))
        _add_ipv4(control, b"lo:1", socket.inet_aton(SECOND_LOOPBACK))
        for number, address in enumerate(ipv4, 2):
            with suppress(OSError):
                _add_ipv4(control, b"lo:%d" % number, address)
    for address in ipv6:
        with suppress(OSError):
            _add_ipv6(address)
    with suppress(OSError):
        _make_own_name_known()


def _own_ipv4_addresses() -> list[bytes]:
    table = ctypes.create_string_buffer(INTERFACE_REQUEST.size * MOST_ADDRESSES)
    with socket.socket() as control:
        answer = fcntl.ioctl(control, SIOCGIFCONF, struct.pack("iP", len(table), ctypes.addressof(table)))
    rows = INTERFACE_REQUEST.iter_unpack(table.raw[: struct.unpack("iP", answer)[0]])
    return [address for _, _, address in rows if address[0] != 127]


def _own_ipv6_addresses() -> list[bytes]:
    try:
        rows = map(str.split, Path("/proc/net/if_inet6").read_text().splitlines())
    except OSError:
        return []
    return [bytes.fromhex(address) for address, _, _, scope, *_ in rows if scope == "00"][:MOST_ADDRESSES]


def _add_ipv4(control: socket.socket, label: bytes, address: bytes) -> None:
    fcntl.ioctl(control, SIOCSIFADDR, INTERFACE_REQUEST.pack(label, socket.AF_INET, address))
    # Or else the whole subnet would count as this machine.
    fcntl.ioctl(control, SIOCSIFNETMASK, INTERFACE_REQUEST.pack(label, socket.AF_INET, b"\xff" * 4))


def _add_ipv6(address: bytes) -> None:
    with socket.socket(socket.AF_INET6) as control:
        fcntl.ioctl(control, SIOCSIFADDR, struct.pack("16sIi", address, 128, socket.if_nametoindex("lo")))
        # The kernel confirms a new address in the background, and until then nothing can listen on it.
        deadline = time.monotonic() + MOST_SECONDS_TO_CONFIRM
        while time.monotonic() < deadline:
            with suppress(OSError):
                control.bind((socket.inet_ntop(socket.AF_INET6, address), 0))
                return
            time.sleep(0.001)


def _make_own_name_known() -> None:
    """A name that only DNS knows goes into a private copy of the hosts file."""
    hosts, name = HOSTS.read_bytes(), os.fsencode(socket.gethostname())
    if any(name.lower() in line.partition(b"#")[0].split()[1:] for line in hosts.lower().splitlines()):
        return
    linux.unshare(linux.CLONE_NEWNS)
    linux.mount("none", "/", linux.MS_REC | linux.MS_SLAVE)
    with NamedTemporaryFile(buffering=0) as copy:
        copy.write(b"%s\n%s %s %s\n" % (hosts, SECOND_LOOPBACK.encode(), name, name.partition(b".")[0]))
        os.chmod(copy.name, 0o444)
        linux.mount(copy.name, HOSTS, linux.MS_BIND)
