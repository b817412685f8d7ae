"""What a hook gets as `self.module_generator`: lines for a module file, in the site's syntax."""

import os
from collections.abc import Sequence

from stoker.hooks.view import View
from stoker.modules.render import file_suffix
from stoker.settings import Settings
from stoker.site.interface.errors import EasyBuildError, not_offered


class ModuleLines(View):
    _called = "self.module_generator"

    def __init__(self, settings: Settings, path: str) -> None:
        super().__init__()
        self._settings = settings
        self._path = path
        self._is_lua = settings.module_syntax == "Lua"

    @property
    def SYNTAX(self) -> str:
        return self._settings.module_syntax

    @property
    def MODULE_FILE_EXTENSION(self) -> str:
        return file_suffix(self._settings.module_syntax)

    def get_module_filepath(self) -> str:
        return self._path

    def get_modules_path(self) -> str:
        return os.path.normpath(self._settings.modules_dir / self._settings.suffix_modules_path)

    def comment(self, msg: str) -> str:
        return f"{'--' if self._is_lua else '#'} {msg}\n"

    def getenv_cmd(self, envvar: str) -> str:
        return f'os.getenv("{envvar}")' if self._is_lua else f"$::env({envvar})"

    def set_environment(self, key: str, value: str, relpath: bool = False) -> str:
        text = self._below_root(value) if relpath else _quoted(value)
        if self._is_lua:
            return f'setenv("{key}", {text})\n'
        return f"setenv\t{key}\t\t{_quoted(value, '$root/' if relpath else '')}\n"

    def set_alias(self, key: str, value: str) -> str:
        return f'set_alias("{key}", {_quoted(value)})\n' if self._is_lua else f"set-alias\t{key}\t\t{_quoted(value)}\n"

    def prepend_paths(self, key: str, paths: str | Sequence[str], allow_abs: bool = False) -> str:
        return self._paths("prepend", key, paths, allow_abs)

    def append_paths(self, key: str, paths: str | Sequence[str], allow_abs: bool = False) -> str:
        return self._paths("append", key, paths, allow_abs)

    def use(self, paths: Sequence[str]) -> str:
        form = 'prepend_path("MODULEPATH", {})\n' if self._is_lua else "module use {}\n"
        return "".join(form.format(_quoted(path)) for path in paths)

    def load_module(self, mod_name: str) -> str:
        if not self._settings.module_depends_on:
            raise not_offered("self.module_generator.load_module without depends_on")
        return f"\ndepends_on({_quoted(mod_name)})\n" if self._is_lua else f"\ndepends-on {mod_name}\n"

    def _paths(self, where: str, key: str, paths: str | Sequence[str], allow_abs: bool) -> str:
        lines = []
        for path in [paths] if isinstance(paths, str) else paths:
            if os.path.isabs(path) and not allow_abs:
                raise EasyBuildError(f"Absolute path {path} passed to {where}_paths, which only expects relative paths")
            text = self._below_root(path)
            lines.append(f'{where}_path("{key}", {text})\n' if self._is_lua else f"{where}-path\t{key}\t\t{text}\n")
        return "".join(lines)

    def _below_root(self, path: str) -> str:
        if self._is_lua:
            return _quoted(path) if os.path.isabs(path) else f"pathJoin(root, {_quoted(path)})" if path else "root"
        return os.path.join("$root", _quoted(path)[1:-1]) if path else "$root"


def _quoted(text: object, start: str = "") -> str:
    if set(str(text)) & set('"\\\n$'):
        raise not_offered("self.module_generator for a text with a quote, a backslash, a $ or several lines")
    return f'"{start}{text}"'
