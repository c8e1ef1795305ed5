"""Finds an entity's class in the definition files that the user, the map and the game name."""

from collections.abc import Iterator, Sequence
from functools import cache, cached_property

from ..formats.definitions.decls import read_entity_def
from ..formats.definitions.reading import (
    DEFINITION_SUFFIXES,
    MAX_DEFINITION_BYTES,
    read_definitions,
)
from ..formats.definitions.records import EntityClass
from ..formats.map.text import decode_map
from ..formats.paths import path_parts
from ..formats.shaders.syntax import declarations
from ..problems import DamageError
from .disk import GameFile
from .file_system import GameFileSystem

_FOLDERS = ("", "scripts", "def", "fgd")
# Real classes have a few generations of bases, and real files a few of includes.
MAX_ANCESTORS, MAX_FILES = 256, 4096
_FAULTS_PER_FILE = 5


class ClassLibrary:
    """Of two files that define a class, the first counts. Faults are reported to `files`."""

    def __init__(self, files: GameFileSystem, named: Sequence[str], editor_file: str) -> None:
        """`named` are the user's files and folders, and `editor_file` the map's `_tb_def`."""
        self._files, self._seen = files, set[str]()
        self._classes: dict[str, EntityClass | str] = {}  # Doom 3's are read only if in use.
        self._model_defs: dict[str, str] = {}
        self._skin_defs: dict[str, str] = {}  # Those among the classes, and not in `skins`.
        self.find = cache(self._resolve)
        for file in self._named_files(named, editor_file):
            self._read(file, is_named=True)
        for search_path in (each for each in files.search_paths if each.is_game):
            for folder in _FOLDERS:
                listing = files.listing(search_path, folder)
                for name in sorted(n for n in listing if n.endswith(DEFINITION_SUFFIXES)):
                    self._read(listing[name], is_named=False)

    def model_def(self, name: str) -> str | None:
        """The text of the Doom 3 declaration that a `model` key may name."""
        return self._model_defs.get(name)

    def skin(self, name: str) -> str | None:
        """The text of a Doom 3 skin."""
        return self._skin_defs.get(name) or self._skins.get(name)

    def _named_files(self, named: Sequence[str], editor_file: str) -> Iterator[GameFile]:
        for text in named:
            found = self._files.user_files(text, DEFINITION_SUFFIXES)
            if not found:
                self._files.report(f"no entity definitions were found at {text}")
            yield from found
        origin, _, path = editor_file.partition(":")
        if origin not in ("builtin", "external"):
            path = editor_file
        if path_parts(path):
            if file := self._files.referred_to(self._files.map_file, path):
                yield file
            # The editor's own files are not the user's to have, and the profile stands in.
            elif origin != "builtin":
                self._files.report(f"the map's entity definitions, {path}, were not found")

    def _read(self, first: GameFile, *, is_named: bool) -> None:
        pending = [first]
        while pending and len(self._seen) < MAX_FILES:
            file = pending.pop()
            if file.label not in self._seen:
                self._seen.add(file.label)
                with self._files.surviving(file.label):
                    pending += self._read_one(file, is_named=is_named)[::-1]

    def _read_one(self, file: GameFile, *, is_named: bool) -> list[GameFile]:
        """Returns the files that it includes."""
        data = file.read()
        if len(data) > MAX_DEFINITION_BYTES:
            raise DamageError(f"is over the limit of {MAX_DEFINITION_BYTES >> 20} MiB")
        text = decode_map(data)
        found = read_definitions(text)
        for position, fault in found.faults[:_FAULTS_PER_FILE]:
            line = text.count("\n", 0, position) + 1
            self._files.report(f"{file.label} has a fault at line {line}, in {fault}")
        self._classes = {**found.classes, **self._classes}
        has_any = bool(found.classes or found.includes or found.faults)
        if not has_any and file.name.endswith(".def"):
            for kind, name, body in self._declarations(file, data):
                has_any = True
                if kind == "entitydef":
                    self._classes.setdefault(name, body)
                elif kind == "model":
                    self._model_defs.setdefault(name, body)
                elif kind == "skin":
                    self._skin_defs.setdefault(name, body)
        if is_named and not has_any:
            raise DamageError(
                "defines no entity class: it must be FGD, DEF or ENT, as UTF-8 or ANSI"
            )
        return list(filter(None, (self._included(file, name) for name in found.includes)))

    def _included(self, file: GameFile, name: str) -> GameFile | None:
        found = self._files.referred_to(file, name)
        if found is None:
            self._files.report(f"{file.label} includes {name}, which was not found")
        return found

    def _declarations(self, file: GameFile, data: bytes) -> list[tuple[str, str, str]]:
        return declarations(data, lambda says: self._files.report(f"{file.label} {says}"))

    @cached_property
    def _skins(self) -> dict[str, str]:
        skins: dict[str, str] = {}
        for search_path in (each for each in self._files.search_paths if each.is_game):
            for name, file in sorted(self._files.listing(search_path, "skins").items()):
                with self._files.surviving(file.label):
                    found = self._declarations(file, file.read()) if name.endswith(".skin") else []
                    skins = {skin: body for _, skin, body in found[::-1]} | skins
        return skins

    def _resolve(self, name: str) -> EntityClass | None:
        """With what it inherits. As in the editors, a later base overrides an earlier one."""
        whole, pending, seen = None, [name], set[str]()
        while pending and len(seen) < MAX_ANCESTORS:
            own = None if (name := pending.pop()) in seen else self._classes.get(name)
            if own is not None:
                seen.add(name)
                own = read_entity_def(own) if isinstance(own, str) else own
                whole = whole.over(own) if whole else own
                pending += own.bases
        return whole
