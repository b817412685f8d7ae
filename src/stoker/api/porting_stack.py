"""An easystack that names the ported recipes, with its comments and options."""

import re
from collections.abc import Mapping
from pathlib import Path

from stoker.config.easybuild.easystack import read_easystack
from stoker.config.standing import MAX_CONFIG_BYTES
from stoker.errors import InputError
from stoker.recipe.collection.index import file_name_of
from stoker.system.atomic import replace_file
from stoker.system.text import read_text


class PortedStack:
    def __init__(self, file: Path, label: str, output: Path, *, overwrite: bool) -> None:
        self._file, self._overwrite = file, overwrite
        self.names = [name for entry in read_easystack(file) for name in entry.names]
        self._target = output / f"{file.stem}-{re.sub('[,/]', '-', label)}{file.suffix}"

    def write(self, modules: Mapping[str, str]) -> Path:
        """`modules` holds the new one for each of `names`."""
        stems = (re.escape(name.removesuffix(".eb")) for name in sorted(modules, key=len, reverse=True))
        entry = rf"""(?<![^\s\[,{{'"])({"|".join(stems)})(?:\.eb)?(?![^\s\],:}}'"])"""
        old = read_text(self._file, "the easystack", MAX_CONFIG_BYTES)
        text = re.sub(entry, lambda found: file_name_of(modules[f"{found[1]}.eb"]), old)
        if self._target.exists() and self._target.read_bytes() != text.encode() and not self._overwrite:
            raise InputError("this file exists, with other contents", file=self._target, hint="--force replaces it")
        replace_file(self._target, text.encode())
        return self._target
