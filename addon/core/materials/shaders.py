"""Finds a shader by its name, in the scripts of a game's file system."""

from functools import cache, cached_property
from typing import NamedTuple

from ..files.disk import GameFile
from ..files.file_system import GameFileSystem
from ..files.search_paths import SearchPath
from ..formats.shaders.records import Shader
from ..formats.shaders.script_formats import SCRIPT_FORMATS, ScriptFormat
from ..formats.shaders.syntax import definitions, listed_words
from ..paths import path_parts


class _Definition(NamedTuple):
    script_format: ScriptFormat
    name: str
    text: str
    is_listed: bool  # The script is in shaderlist.txt, or there is no such list.


class ShaderIndex:
    """Indexes each search path's scripts once, and parses only the shaders that are used."""

    def __init__(self, files: GameFileSystem) -> None:
        self._files = files
        self._definitions = cache(self._read_scripts)
        self.find = cache(self._find)

    def _find(self, path: str) -> Shader | None:
        found = self._definition(f"textures/{path}", path, f"textures/{path}:q3map")
        name = found.name.removesuffix(":q3map") if found else ""
        return found.script_format.read(name, found.text, self._text) if found else None

    def names(self) -> set[str]:
        """List the shaders that a compiler would find."""
        found = (
            each for path in self._files.game_paths for each in self._definitions(path).values()
        )
        return {each.name.removesuffix(":q3map") for each in found if each.is_listed}

    def _text(self, name: str) -> str:
        found = self._definition("/".join(path_parts(name))) if name else None
        return found.text if found else ""

    def _definition(self, *names: str) -> _Definition | None:
        """Find a shader's first definition, preferring the scripts listed in shaderlist.txt."""
        unlisted = None
        for search_path in self._files.game_paths:
            for found in filter(None, map(self._definitions(search_path).get, names)):
                if found.is_listed:
                    return found
                unlisted = unlisted or found
        return unlisted

    @cached_property
    def _lists(self) -> dict[ScriptFormat, dict[str, int]]:
        """Each script's position in the concatenated shaderlist.txt files, by script format."""
        lists: dict[ScriptFormat, dict[str, int]] = {each: {} for each in SCRIPT_FORMATS}
        for each, positions in lists.items():
            path = f"{each.folder}/{each.list_file}"
            for file in self._files.find(path, self._files.game_paths) if each.list_file else ():
                with self._files.reporting_errors(file.label):
                    for word in listed_words(file.read()):
                        positions.setdefault(
                            word.removesuffix(each.suffix) + each.suffix, len(positions)
                        )
        return lists

    def _read_scripts(self, search_path: SearchPath) -> dict[str, _Definition]:
        found: dict[str, _Definition] = {}
        for each in SCRIPT_FORMATS:
            files = self._files.listing(search_path, each.folder)
            names = sorted(name for name in files if name.endswith(each.suffix))
            positions = self._lists[each] if names else {}
            for name in sorted(names, key=lambda name: positions.get(name, len(positions))):
                is_listed = name in positions or not positions
                for path, text in self._read_script(files[name]):
                    found.setdefault(path, _Definition(each, path, text, is_listed))
        return found

    def _read_script(self, file: GameFile) -> list[tuple[str, str]]:
        with self._files.reporting_errors(file.label):
            return definitions(
                file.read(), lambda fault: self._files.report(f"{file.label} {fault}")
            )
        return []
