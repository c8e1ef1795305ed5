"""Looks up entity classes in definition files (.fgd, .def and .ent).

The files come from the import options, the map's keys and the game's folders. Includes and base
classes resolve as they do in TrenchBroom.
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
from ..formats.shaders.syntax import declarations
from ..formats.text import decode_readable
from ..paths import path_parts
from ..problems import DamageError
from .disk import GameFile
from .file_system import GameFileSystem

_FOLDERS = ("", "scripts", "def", "fgd")
# Safety limits, far above the numbers of base classes and includes in real definition files.
_MAX_ANCESTORS, _MAX_FILES = 256, 4096
_FAULTS_PER_FILE = 5
_OPTION = "Definitions"
_BRUSH_STEMS = ("func_", "trigger_")

# The classes of a file and its includes, by lower-case name. Later declarations come first.
_Classes = dict[str, list[Declaration]]


class ClassLibrary:
    """Looks up entity classes. If several files define a class, the first file wins."""

    def __init__(self, files: GameFileSystem, named: Sequence[str], editor_file: str) -> None:
        """Load the definition files, and report any errors in them to `files`.

        In order of priority, these are the paths that the user entered (`named`), the file that the
        map's worldspawn names (`editor_file`), and the files in the game's folders.
        """
        self._files = files
        # The classes and includes of each parsed file, by `GameFile.label`.
        self._statements: dict[str, list[Declaration | GameFile]] = {}
        # The text of Doom 3's declarations, keyed like ("entitydef", "monster_imp"). A declaration
        # is parsed only when it is looked up.
        self._decls: dict[tuple[str, str], str] = {}
        # True if a definition file that the user or the map names was not found.
        self.lacks_named_file = False
        self.find = cache(self._resolve)
        groups = [self._user_files(text) for text in named]
        # The folders of the files that the user chose. `@include` may read from these too.
        self._chosen: list[Path] = [file.path.parent for group in groups for file in group]
        self._named = [*groups, list(self._editor_file(editor_file))]
        self._classes_by_file = [
            self._with_includes(file)
            for group, is_named in [
                *((group, True) for group in self._named),
                *((group, False) for group in self._game_files()),
            ]
            for file in self._outermost_first(group, is_named=is_named)
        ]

    @cached_property
    def model_scale(self) -> Expression | None:
        """The default model scale from GameConfig.cfg, for classes that specify no scale."""
        named = (file for group in self._named for file in group)
        beside = (self._files.beside(file, GAME_CONFIG, self._chosen) for file in named)
        for file in filter(None, [*beside, *self._files.find(GAME_CONFIG)]):
            with self._files.reporting_errors(file.label):
                return read_model_scale(_text_of(file))
        return None

    def kinds(self) -> dict[str, ClassKind]:
        """List the classes that an entity can have. Doom 3 does not say which have brushes."""
        names = (name for kind, name in self._decls if kind == "entitydef")
        found = {
            n: ClassKind.BRUSH if n.startswith(_BRUSH_STEMS) else ClassKind.POINT for n in names
        }
        for classes in reversed(self._classes_by_file):
            declared = (each for group in classes.values() for each in reversed(group))
            found |= {each.name: each.kind for each in declared if each.kind is not ClassKind.BASE}
        return found

    def model_def(self, name: str) -> str | None:
        """Return the text of a Doom 3 `model` declaration, which a `model` key may name."""
        return self._decls.get(("model", name))

    def skin(self, name: str) -> str | None:
        """Return the text of a Doom 3 `skin` declaration."""
        return self._decls.get(("skin", name)) or self._skins.get(name)

    def _user_files(self, text: str) -> list[GameFile]:
        """List the definition files at a path that the user entered.

        If the path is a GameConfig.cfg, list the definition files in the same folder.
        """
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
        # "builtin:" files ship with TrenchBroom, so they are often missing. That is not reported,
        # because the add-on has its own table of each game's classes.
        elif origin != "builtin":
            why = self._files.why_not_read(self._files.map_file, path, _OPTION)
            self._report_absent(f"{path}, the map's entity definitions, {why}")

    def _report_absent(self, message: str) -> None:
        self._files.report(message)
        self.lacks_named_file = True

    def _game_files(self) -> Iterator[list[GameFile]]:
        for search_path in self._files.game_paths:
            for folder in _FOLDERS:
                listing = sorted(self._files.listing(search_path, folder).items())
                yield [file for name, file in listing if name.endswith(DEFINITION_SUFFIXES)]

    def _outermost_first(self, group: list[GameFile], *, is_named: bool) -> list[GameFile]:
        """Sort a folder's files so that a file overrides the files that it includes."""
        statements = (each for file in group for each in self._read(file, is_named=is_named))
        included = {each.label for each in statements if isinstance(each, GameFile)}
        return sorted(group, key=lambda file: file.label in included)

    def _with_includes(self, file: GameFile) -> _Classes:
        """Collect a file's classes, with each include expanded in place."""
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
        """Return a file's classes and included files, in file order. Each file is parsed once."""
        if file.label not in self._statements and len(self._statements) < _MAX_FILES:
            self._statements[file.label] = []
            with self._files.reporting_errors(file.label):
                self._statements[file.label] = self._parse(file, is_named=is_named)
        return self._statements.get(file.label, [])

    def _parse(self, file: GameFile, *, is_named: bool) -> list[Declaration | GameFile]:
        found = read_definitions(text := _text_of(file))
        for position, fault in found.faults[:_FAULTS_PER_FILE]:
            line = text.count("\n", 0, position) + 1
            self._files.report(f"{file.label} has a fault at line {line}, in {fault}")
        has_any = bool(found.statements or found.faults)
        if not has_any and file.name.endswith(".def"):
            for kind, name, body in self._declarations(file):
                has_any = True
                self._decls.setdefault((kind, name), body)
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
        return declarations(file.read(), lambda fault: self._files.report(f"{file.label} {fault}"))

    @cached_property
    def _skins(self) -> dict[str, str]:
        skins: dict[str, str] = {}
        for search_path in self._files.game_paths:
            for name, file in sorted(self._files.listing(search_path, "skins").items()):
                with self._files.reporting_errors(file.label):
                    found = self._declarations(file) if name.endswith(".skin") else []
                    skins = {skin: body for _, skin, body in found[::-1]} | skins
        return skins

    def _resolve(self, classname: str) -> EntityClass | None:
        """Find a class and merge in its base classes, depth first.

        If several of them set a property, the first one visited wins.
        """
        found = self._lookup(classname, (ClassKind.POINT, ClassKind.BRUSH), self._classes_by_file)
        if found is None:
            return None
        kinds = tuple(dict.fromkeys([found[0].kind, ClassKind.BASE, *ClassKind]))
        merged, pending, seen = None, [found], set[tuple[str, ClassKind]]()
        while pending and len(seen) < _MAX_ANCESTORS:
            declaration, same_file = pending.pop()
            if declaration[:2] not in seen:
                seen.add(declaration[:2])
                entity_class = declaration.entity_class
                merged = merged.inheriting(entity_class) if merged else entity_class
                classes_by_file = [same_file, *self._classes_by_file]
                bases = (
                    self._lookup(n, kinds, classes_by_file, declaration) for n in entity_class.bases
                )
                pending += list(filter(None, bases))[::-1]
        return merged

    def _lookup(
        self,
        name: str,
        kinds: Sequence[ClassKind],
        classes_by_file: Sequence[_Classes],
        subclass: Declaration | None = None,
    ) -> tuple[Declaration, _Classes] | None:
        """Find a class by name. Return it together with all the classes of its file.

        `subclass` is skipped, so that a class can inherit from another class of the same name. An
        exact name is preferred, and then the order of `kinds`. A name that differs in letter case
        matches only as a last resort, as in Hammer and Doom 3.
        """
        for classes in classes_by_file:
            found = [
                e for e in classes.get(name.lower(), ()) if e.kind in kinds and e is not subclass
            ]
            if found:
                return min(found, key=lambda e: (e.name != name, kinds.index(e.kind))), classes
        if text := self._decls.get(("entitydef", name.lower())):
            return Declaration(name.lower(), ClassKind.POINT, read_entity_def(text)), {}
        return None


def _text_of(file: GameFile) -> str:
    data = file.read()
    if len(data) > MAX_DEFINITION_BYTES:
        raise DamageError(f"is over the limit of {MAX_DEFINITION_BYTES >> 20} MiB")
    return decode_readable(data)
