"""Finds an entity's class in the definition files that the user, the map and the game name.

Includes and base classes resolve as they do in TrenchBroom.
"""

from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from pathlib import Path

from ..formats.definitions.decls import read_entity_def
from ..formats.definitions.definition_formats import (
    DEFINITION_SUFFIXES,
    MAX_DEFINITION_BYTES,
    read_definitions,
)
from ..formats.definitions.expressions import GAME_CONFIG, Expression, read_model_scale
from ..formats.definitions.records import ClassKind, Declaration, EntityClass, Include
from ..formats.text import decode_readable
from ..formats.shaders.syntax import declarations
from ..paths import path_parts
from ..problems import DamageError
from .disk import GameFile
from .file_system import GameFileSystem

_FOLDERS = ("", "scripts", "def", "fgd")
# Real classes have a few generations of bases, and real files a few of includes.
MAX_ANCESTORS, MAX_FILES = 256, 4096
_FAULTS_PER_FILE = 5
_OPTION = "Definitions"

# The classes of a file and of those that it includes, by lower-case name, the last one first.
_Classes = dict[str, list[Declaration]]


class ClassLibrary:
    """Of two files that define a class, the one found first counts. Faults go to `files`."""

    def __init__(self, files: GameFileSystem, named: Sequence[str], editor_file: str) -> None:
        """`named` are the user's files and folders, and `editor_file` the map's own."""
        self._files = files
        self._statements: dict[str, list[Declaration | GameFile]] = {}  # By the file's label.
        self._entity_defs: dict[str, str] = {}  # Doom 3's classes, which are read only if in use.
        self._model_defs: dict[str, str] = {}
        self._skin_defs: dict[str, str] = {}  # Those among the classes, and not in `skins`.
        self.lacks_named_file = False  # That has been reported.
        self.find = cache(self._resolve)
        groups = [self._user_files(text) for text in named]
        # An include may lie in the folder of a file that the user has chosen.
        self._chosen: list[Path] = [file.path.parent for group in groups for file in group]
        self._named = [*groups, list(self._editor_file(editor_file))]
        self._sets = [
            self._with_includes(file)
            for group, is_named in [
                *((group, True) for group in self._named),
                *((group, False) for group in self._game_files()),
            ]
            for file in self._outermost_first(group, is_named=is_named)
        ]

    @cached_property
    def model_scale(self) -> Expression | None:
        """The scale that the game's GameConfig.cfg gives to models whose class has none."""
        named = (file for group in self._named for file in group)
        beside = (self._files.beside(file, GAME_CONFIG, self._chosen) for file in named)
        for file in filter(None, [*beside, *self._files.find(GAME_CONFIG)]):
            with self._files.surviving(file.label):
                return read_model_scale(_text_of(file))
        return None

    def model_def(self, name: str) -> str | None:
        """The text of the Doom 3 declaration that a `model` key may name."""
        return self._model_defs.get(name)

    def skin(self, name: str) -> str | None:
        """The text of a Doom 3 skin."""
        return self._skin_defs.get(name) or self._skins.get(name)

    def _user_files(self, text: str) -> list[GameFile]:
        """A GameConfig.cfg stands for its folder, which has the game's definitions."""
        found = self._files.user_files(text, DEFINITION_SUFFIXES)
        if found and found[0].name == GAME_CONFIG.lower():
            found = self._files.user_files(str(found[0].path.parent), DEFINITION_SUFFIXES)
        if not found:
            self._report_absent(f"no entity definitions were found at {text}")
        return found

    def _editor_file(self, value: str) -> Iterator[GameFile]:
        origin, _, path = value.partition(":")
        if origin not in ("builtin", "external"):
            path = value
        if not path_parts(path):
            return
        if file := self._files.referred_to(self._files.map_file, path, self._chosen):
            yield file
        # The editor's own files are not the user's to have, and the profile stands in.
        elif origin != "builtin":
            why = self._files.why_not_read(self._files.map_file, path, _OPTION)
            self._report_absent(f"{path}, the map's entity definitions, {why}")

    def _report_absent(self, message: str) -> None:
        self._files.report(message)
        self.lacks_named_file = True

    def _game_files(self) -> Iterator[list[GameFile]]:
        for search_path in (each for each in self._files.search_paths if each.is_game):
            for folder in _FOLDERS:
                listing = self._files.listing(search_path, folder)
                yield [
                    listing[name] for name in sorted(listing) if name.endswith(DEFINITION_SUFFIXES)
                ]

    def _outermost_first(self, group: list[GameFile], *, is_named: bool) -> list[GameFile]:
        """Of the files in one folder, one that includes another comes first, to override it."""
        statements = (each for file in group for each in self._read(file, is_named=is_named))
        included = {each.label for each in statements if isinstance(each, GameFile)}
        return sorted(group, key=lambda file: file.label in included)

    def _with_includes(self, file: GameFile) -> _Classes:
        """An include is read where it stands, and the last class of a name counts."""
        classes: _Classes = {}
        pending: list[Declaration | GameFile] = [file]
        seen = set[str]()
        while pending:
            last = pending.pop()
            if isinstance(last, Declaration):
                classes.setdefault(last.name.lower(), []).append(last)
            elif last.label not in seen:
                seen.add(last.label)
                pending += self._read(last, is_named=False)
        return classes

    def _read(self, file: GameFile, *, is_named: bool) -> list[Declaration | GameFile]:
        """The file's classes, and the files that it includes, in its order."""
        if file.label not in self._statements and len(self._statements) < MAX_FILES:
            self._statements[file.label] = []
            with self._files.surviving(file.label):
                self._statements[file.label] = self._parse(file, is_named=is_named)
        return self._statements.get(file.label, [])

    def _parse(self, file: GameFile, *, is_named: bool) -> list[Declaration | GameFile]:
        found = read_definitions(text := _text_of(file))
        for position, fault in found.faults[:_FAULTS_PER_FILE]:
            line = text.count("\n", 0, position) + 1
            self._files.report(f"{file.label} has a fault at line {line}, in {fault}")
        has_any = bool(found.statements or found.faults)
        if not has_any and file.name.endswith(".def"):
            tables = {
                "entitydef": self._entity_defs,
                "model": self._model_defs,
                "skin": self._skin_defs,
            }
            for kind, name, body in self._declarations(file):
                has_any = True
                tables.get(kind, {}).setdefault(name, body)
        if is_named and not has_any:
            raise DamageError(
                "defines no entity class: it must be FGD, DEF or ENT, as UTF-8 or ANSI"
            )
        statements = (
            self._included(file, each.path) if isinstance(each, Include) else each
            for each in found.statements
        )
        return list(filter(None, statements))

    def _included(self, file: GameFile, name: str) -> GameFile | None:
        found = self._files.referred_to(file, name, self._chosen)
        if found is None:
            why = self._files.why_not_read(file, name, _OPTION)
            self._files.report(f"{file.label} includes {name}, which {why}")
        return found

    def _declarations(self, file: GameFile) -> list[tuple[str, str, str]]:
        return declarations(file.read(), lambda says: self._files.report(f"{file.label} {says}"))

    @cached_property
    def _skins(self) -> dict[str, str]:
        skins: dict[str, str] = {}
        for search_path in (each for each in self._files.search_paths if each.is_game):
            for name, file in sorted(self._files.listing(search_path, "skins").items()):
                with self._files.surviving(file.label):
                    found = self._declarations(file) if name.endswith(".skin") else []
                    skins = {skin: body for _, skin, body in found[::-1]} | skins
        return skins

    def _resolve(self, classname: str) -> EntityClass | None:
        """With what it inherits: bases in their order, depth first, and the first to speak wins."""
        own = self._lookup(classname, (ClassKind.POINT, ClassKind.BRUSH), self._sets)
        if own is None:
            return None
        first, home = own
        kinds = tuple(dict.fromkeys([first.kind, ClassKind.BASE, *ClassKind]))
        whole, pending, seen = None, [own], set[tuple[str, ClassKind]]()
        while pending and len(seen) < MAX_ANCESTORS:
            declaration, home = pending.pop()
            if declaration[:2] not in seen:
                seen.add(declaration[:2])
                entity_class = declaration.entity_class
                whole = whole.over(entity_class) if whole else entity_class
                sets = [home, *self._sets]
                bases = (
                    self._lookup(name, kinds, sets, declaration) for name in entity_class.bases
                )
                pending += list(filter(None, bases))[::-1]
        return whole

    def _lookup(
        self,
        name: str,
        kinds: Sequence[ClassKind],
        sets: Sequence[_Classes],
        heir: Declaration | None = None,
    ) -> tuple[Declaration, _Classes] | None:
        """The class of this name, other than `heir`, and the set that has it.

        An exact name comes first, and then the order of `kinds`. A name in another case will do
        where there is no other, as it does in Hammer and in Doom 3.
        """
        for classes in sets:
            found = [e for e in classes.get(name.lower(), ()) if e.kind in kinds and e is not heir]
            if found:
                return min(found, key=lambda e: (e.name != name, kinds.index(e.kind))), classes
        if text := self._entity_defs.get(name.lower()):
            return Declaration(name.lower(), ClassKind.POINT, read_entity_def(text)), {}
        return None


def _text_of(file: GameFile) -> str:
    data = file.read()
    if len(data) > MAX_DEFINITION_BYTES:
        raise DamageError(f"is over the limit of {MAX_DEFINITION_BYTES >> 20} MiB")
    return decode_readable(data)
