"""The messages between the scheduler and a task's worker process, a line of JSON each."""

import json
import socket
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from stoker.schedule.events import Outcome

NOT_MSGPACK = b"\xc1"  # the one byte with which no MessagePack starts


class Order(Struct, frozen=True, tag=True):
    """Call `entry`, a `module:function`, with the payload and a `Link`; it returns the `Outcome`."""

    entry: str
    payload: bytes


class Doing(Struct, frozen=True, tag=True):
    text: str
    waiting: bool = False


class Want(Struct, frozen=True, tag=True):
    """Ask for a share of the cores, of `most` at most. `Granted` answers."""

    most: int


class Granted(Struct, frozen=True, tag=True):
    cores: int


class Keep(Struct, frozen=True, tag=True):
    """Give back all but so many cores, and close the jobserver if there is one."""

    cores: int


class Serve(Struct, frozen=True, tag=True):
    """Feed a jobserver: tokens go into one named pipe, and come back through the other or the same one."""

    offers: str
    returns: str
    most: int


class Done(Struct, frozen=True, tag=True):
    outcome: Outcome


Message = Order | Doing | Want | Granted | Keep | Serve | Done
_decoder: msgspec.json.Decoder[Message] = msgspec.json.Decoder(Message)


def pack(value: object) -> bytes:
    try:
        return msgspec.msgpack.encode(value, enc_hook=str)
    except UnicodeEncodeError:  # a path or a variable that is not UTF-8, which only json carries as it is
        return NOT_MSGPACK + json.dumps(msgspec.to_builtins(value, enc_hook=str)).encode()


def unpack(payload: bytes, kind: Any) -> Any:
    if payload.startswith(NOT_MSGPACK):
        return msgspec.convert(json.loads(payload[1:]), kind, dec_hook=_path)
    return msgspec.msgpack.decode(payload, type=kind, dec_hook=_path)


def _path(_kind: type, text: str) -> Path:
    return Path(text)


def _line(message: Message) -> bytes:
    try:
        return msgspec.json.encode(message)
    except UnicodeEncodeError:  # from here on the text is only shown, so such bytes become `?`
        return json.dumps(msgspec.to_builtins(message), ensure_ascii=False).encode(errors="replace")


class Channel:
    def __init__(self, connection: socket.socket) -> None:
        self.connection = connection
        self._unread = bytearray()

    def send(self, message: Message) -> None:
        # The leading newline ends whatever half a line a killed process left.
        self.connection.sendall(b"\n" + _line(message) + b"\n")

    def receive(self) -> list[Message] | None:
        """The messages that one read completes, or None when the other side is gone."""
        try:
            data = self.connection.recv(1 << 20)
        except ConnectionResetError:
            return None
        if not data:
            return None
        self._unread += data
        *lines, self._unread = self._unread.split(b"\n") if b"\n" in data else [self._unread]
        return [message for line in lines if (message := _parse(line))]

    def wait(self) -> Message:
        while (messages := self.receive()) is not None:
            if messages:
                return messages[0]
        raise ConnectionError("the scheduler is gone")


def _parse(line: bytearray) -> Message | None:
    try:
        return _decoder.decode(line)
    except msgspec.DecodeError:
        return None
