"""Finds a shader by its name, in the scripts of a game's file system."""

from functools import cache

from ..files.file_system import GameFileSystem
from ..files.search_paths import SearchPath
from ..formats.shaders.records import Shader
from ..formats.shaders.scripts import SCRIPT_FORMATS, ScriptFormat
from ..formats.shaders.syntax import definitions


class ShaderIndex:
    """The scripts of each search path are indexed once, and only the shaders in use are read."""

    def __init__(self, files: GameFileSystem) -> None:
        self._files = files
        self._definitions = cache(self._read_scripts)

    def find(self, path: str) -> Shader | None:
        for search_path in self._files.search_paths:
            for name in (f"textures/{path}", path):
                if found := self._definitions(search_path).get(name):
                    script_format, text = found
                    return script_format.read(name, text)
        return None

    def _read_scripts(self, search_path: SearchPath) -> dict[str, tuple[ScriptFormat, str]]:
        found: dict[str, tuple[ScriptFormat, str]] = {}
        for script_format in SCRIPT_FORMATS:
            for name, file in sorted(
                self._files.listing(search_path, script_format.folder).items()
            ):
                if name.endswith(script_format.suffix):
                    with self._files.surviving(file.label):
                        for path, text in definitions(file.read()):
                            found.setdefault(path, (script_format, text))
        return found
