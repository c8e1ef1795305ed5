"""The files on a list of search paths. Each folder and archive is indexed once, when needed."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from ..formats.map.records import Entity
from ..paths import GAME_ARCHIVES, on_disk, path_parts, readings
from ..problems import DamageError, Problem, ProblemKind
from .archives import UNPACKED_ARCHIVES, Index, index_archive
from .disk import Disk, GameFile, loose_file
from .search_paths import (
    MAX_TAIL,
    SearchPath,
    SearchPaths,
    anchor_of,
    is_allowed,
    search_paths_for,
    user_path,
)

_OUTSIDE = "is outside the game's folders, and is not read unless you add it to {option}"
_TEXTURE_PATHS = "Texture Paths"


class GameFileSystem:
    """It does not notice changes on disk, so each import has one of its own."""

    def __init__(self, search_paths: SearchPaths, disk: Disk) -> None:
        self.search_paths, self.absent = search_paths.found, search_paths.absent
        self._disk, self._map_path = disk, search_paths.map_path
        self._problems: dict[str, Problem] = {}
        self._archives: dict[Path, Index] = {}
        self._packages = cache(self._list_packages)
        self.listing: Callable[[SearchPath, str], dict[str, GameFile]] = cache(self._list)
        for text in search_paths.refused:
            self.report(f"{text} {_OUTSIDE.format(option=_TEXTURE_PATHS)}")

    @classmethod
    def for_map(
        cls, path: Path, worldspawn: Entity, chosen: Sequence[str], preferred: Sequence[str]
    ) -> "GameFileSystem":
        """`chosen` are the folders and archives of the options, `preferred` the preferences'."""
        disk = Disk()
        return cls(search_paths_for(path, worldspawn.get, chosen, preferred, disk), disk)

    def find(self, path: str, among: Sequence[SearchPath] | None = None) -> Iterator[GameFile]:
        """Every file at a path such as `progs/player.mdl`, in the order of the search."""
        folder, _, name = "/".join(path_parts(path)).rpartition("/")
        for search_path in self.search_paths if among is None else among:
            if file := self.listing(search_path, folder).get(name):
                yield file

    def by_tail(self, text: str) -> GameFile | None:
        """The first file at a path in the game. One from its author's disk may start anywhere."""
        for reading in readings(text):
            words = path_parts(reading)
            is_rooted = ":" in reading or ".." in words or reading.startswith(("/", "\\"))
            for first in range(len(words))[-MAX_TAIL:] if is_rooted else (0,):
                if file := next(self.find("/".join(words[first:])), None):
                    return file
        return None

    def beside(self, file: GameFile, text: str, chosen: Sequence[Path] = ()) -> GameFile | None:
        """The file that another names, by an absolute path or by a path from its own folder.

        It has to be inside the game's folders, or inside one of the `chosen` ones.
        """
        return next((found for found, may in self._lead_to(file, text, chosen) if may), None)

    def referred_to(
        self, file: GameFile, text: str, chosen: Sequence[Path] = ()
    ) -> GameFile | None:
        """The file that another names: `beside` it, or else anywhere in the game."""
        return self.beside(file, text, chosen) or self.by_tail(text)

    def is_outside(self, file: GameFile, text: str) -> bool:
        """Whether `file` names one that exists, but that a map may not reach."""
        return any(not may for _, may in self._lead_to(file, text, ()))

    def why_not_read(self, file: GameFile, text: str, option: str = _TEXTURE_PATHS) -> str:
        """The end of a sentence about a file that `referred_to` did not give."""
        return _OUTSIDE.format(option=option) if self.is_outside(file, text) else "was not found"

    def _lead_to(
        self, file: GameFile, text: str, chosen: Sequence[Path]
    ) -> Iterator[tuple[GameFile, bool]]:
        """The files that a path in `file` leads to, and whether each may be read."""
        for reading in readings(text):
            start, words = anchor_of(reading, file.path.parent)
            if file.member:
                inside = path_parts("/".join([file.member, "..", *words]))
                folder, _, name = "/".join(inside).rpartition("/")
                if found := self._archive(file.path).get(folder, {}).get(name):
                    yield found, True
                if not reading.startswith(("/", "\\")) and ":" not in reading:
                    continue
            if start and words and (path := self._disk.file(start, words)):
                is_chosen = any(map(path.is_relative_to, chosen))
                yield loose_file(path), is_chosen or is_allowed(path.parent, self.search_paths)

    @property
    def map_file(self) -> GameFile:
        """Where the map is."""
        path, home = self._map_path, on_disk(self._map_path)
        member = path.relative_to(home).as_posix() if home != path else ""
        return GameFile(path.name.lower(), home, bytes, member)

    def user_files(self, text: str, suffixes: tuple[str, ...]) -> list[GameFile]:
        """The file that the user has named, or those of some kinds in the folder."""
        path = user_path(text, self.map_file.path.parent, self._disk)
        if path and path.is_dir():
            return list(self._disk.files(path, suffixes).values())
        return [loose_file(path)] if path and path.is_file() else []

    @property
    def problems(self) -> list[Problem]:
        return list(self._problems.values())

    def report(self, message: str, kind: ProblemKind = ProblemKind.FILE) -> None:
        self._problems.setdefault(message, Problem(0, message, kind=kind))

    @contextmanager
    def surviving(self, label: str) -> Iterator[None]:
        """Turn the failure of one file into a problem, and go on after the `with` block."""
        try:
            yield
        except DamageError as error:
            self.report(f"{label} {error}")
        except OSError as error:
            self.report(f"{label} cannot be read ({error.strerror})")

    def _list(self, search_path: SearchPath, folder: str) -> dict[str, GameFile]:
        """By name. Loose files override archives, and later archives override earlier ones."""
        words = path_parts(folder)
        folder = "/".join(words)
        if not search_path.is_folder:
            return self._archive(search_path.path).get(folder, {})
        files: dict[str, GameFile] = {}
        loose = [(search_path.path, True)] if search_path.allows(words) else []
        for path, is_folder in [*self._packages(search_path), *loose]:
            if not is_folder:
                files |= self._archive(path).get(folder, {})
            elif ".." not in words:  # As in the games, no name leads out of the game's folder.
                for inner in self._disk.folders(path, words):
                    files |= self._disk.files(inner)
        return files

    def _list_packages(self, search_path: SearchPath) -> list[tuple[Path, bool]]:
        """The archives in a folder, packed or not, and which of them are folders."""
        if not search_path.is_game:
            return []
        found = [
            (f.path, False) for f in self._disk.files(search_path.path, GAME_ARCHIVES).values()
        ]
        found += [(p, True) for p in self._disk.subfolders(search_path.path, UNPACKED_ARCHIVES)]
        return sorted(found, key=lambda package: package[0].name.lower())

    def _archive(self, path: Path) -> Index:
        if path not in self._archives:
            self._archives[path] = {}
            with self.surviving(str(path)):
                self._archives[path] = index_archive(path)
        return self._archives[path]
