"""Ed25519 keys. A public key is one word, `ed25519:BASE64`; a private key is a PEM file, as OpenSSL writes it."""

import os
from base64 import b64decode, b64encode
from collections.abc import Iterable
from pathlib import Path

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from stoker.errors import InputError
from stoker.store.cache.entry import Signature
from stoker.system.text import read_text

_LABEL = "ed25519:"
_PURPOSE = b"stoker binary cache entry\0"  # so that nothing else signed with the key passes for an entry
_MAX_KEY_FILE = 1 << 20


class SigningKey:
    def __init__(self, file: Path) -> None:
        from cryptography.hazmat.primitives.serialization import load_pem_private_key

        try:
            key = load_pem_private_key(_read(file).encode(), password=None)
        except (ValueError, TypeError, UnsupportedAlgorithm):
            key = None
        if not isinstance(key, Ed25519PrivateKey):
            cause = "this is not a private Ed25519 key without a passphrase"
            raise InputError(cause, file=file, hint="`stoker cache keygen FILE` makes one")
        self._key = key
        self.public = _word(key.public_key())

    def sign(self, content: bytes) -> Signature:
        return Signature(self.public, b64encode(self._key.sign(_PURPOSE + content)).decode())


def generate(file: Path) -> str:
    """Write a private key, and its public key beside it. Returns the public key."""
    from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

    key, public_file = Ed25519PrivateKey.generate(), Path(f"{file}.pub")
    for path in (file, public_file):
        if os.path.lexists(path):
            raise InputError("this file exists, and a key is never overwritten", file=path, hint="choose another name")
    with open(file, "xb", opener=lambda path, flags: os.open(path, flags, 0o600)) as private:
        private.write(key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
    public_file.write_text(_word(key.public_key()) + "\n")
    return _word(key.public_key())


def trusted(keys_or_files: Iterable[str]) -> frozenset[str]:
    """In a file each line starts with a key, and may go on with a comment. Lines that start with # are skipped."""
    keys = set()
    for item in keys_or_files:
        if item.startswith(_LABEL):
            keys.add(_checked(item, None, None))
            continue
        file = Path(os.path.expanduser(item))
        lines = enumerate((line.partition("#")[0].split() for line in _read(file).splitlines()), 1)
        found = {_checked(words[0], file, number) for number, words in lines if words}
        if not found:
            raise InputError("this file holds no public key", file=file)
        keys |= found
    return frozenset(keys)


def is_genuine(signature: Signature, content: bytes) -> bool:
    try:
        _public_key(signature.key).verify(b64decode(signature.value), _PURPOSE + content)
    except (InvalidSignature, ValueError):
        return False
    return True


def _checked(word: str, file: Path | None, line: int | None) -> str:
    try:
        return _word(_public_key(word))
    except ValueError:
        hint = f"a public key is `{_LABEL}` and 44 characters; `stoker cache keygen` writes it to FILE.pub"
        raise InputError("a trusted key is not a public key", file=file, line=line, hint=hint) from None


def _public_key(word: str) -> Ed25519PublicKey:
    if not word.startswith(_LABEL):
        raise ValueError(word)
    return Ed25519PublicKey.from_public_bytes(b64decode(word.removeprefix(_LABEL), validate=True))


def _word(key: Ed25519PublicKey) -> str:
    return _LABEL + b64encode(key.public_bytes_raw()).decode()


def _read(file: Path) -> str:
    return read_text(file, "this key file", _MAX_KEY_FILE)
