"""Finds files on a list of search paths. Each folder and archive is indexed once, when needed."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from ..formats.map.records import Entity
from ..paths import GAME_ARCHIVES, on_disk, path_parts, path_spellings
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
_MAX_DEPTH = 5  # `walk` stops at this depth, since a link may lead in a circle.


class GameFileSystem:
    """A cached view of a game's files. Each import creates a new view, to see changes on disk."""

    def __init__(self, search_paths: SearchPaths, disk: Disk) -> None:
        self.search_paths, self.absent = search_paths.found, search_paths.absent
        self.game_paths = [each for each in self.search_paths if each.is_game]
        self.disk, self._map_path = disk, search_paths.map_path
        self._problems: dict[str, Problem] = {}
        self._archives: dict[Path, Index] = {}
        self._packages = cache(self._list_packages)
        self.listing: Callable[[SearchPath, str], dict[str, GameFile]] = cache(self._list)
        for text in search_paths.refused:
            self.report(f"{text} {_OUTSIDE.format(option=_TEXTURE_PATHS)}")

    @classmethod
    def for_map(
        cls,
        path: Path,
        worldspawn: Entity,
        chosen: Sequence[str],
        preferred: Sequence[str],
        earlier: "GameFileSystem | None" = None,
    ) -> "GameFileSystem":
        """Make the file system for a map.

        `chosen` is the Texture Paths import option, and `preferred` is the list of game folders in
        the add-on's preferences. An `earlier` view from the same import hands on what it has read.
        """
        disk = earlier.disk if earlier else Disk()
        files = cls(search_paths_for(path, worldspawn.get, chosen, preferred, disk), disk)
        if earlier:
            files._archives, files._problems = (
                earlier._archives,
                earlier._problems | files._problems,
            )
        return files

    def find(self, path: str, among: Sequence[SearchPath] | None = None) -> Iterator[GameFile]:
        """Yield every file at a path such as `progs/player.mdl`, in search order."""
        folder, _, name = "/".join(path_parts(path)).rpartition("/")
        for search_path in self.search_paths if among is None else among:
            if file := self.listing(search_path, folder).get(name):
                yield file

    def walk(self, search_path: SearchPath, folder: str) -> set[str]:
        """List a folder and the folders inside it, for `listing`. Some may have no files."""
        places = [(search_path.path, False)]
        if search_path.is_folder:
            is_readable = search_path.allows(path_parts(folder))
            places = [*self._packages(search_path), *[(search_path.path, True)] * is_readable]
        found = set[str]()
        for path, is_folder in places:
            if not is_folder:
                found |= {e for e in self._archive(path) if f"{e}/".startswith(f"{folder}/")}
                continue
            level = self.disk.folders(path, path_parts(folder))
            for _ in range(_MAX_DEPTH):
                found |= {"/".join(each.relative_to(path).parts).lower() for each in level}
                level = [inner for each in level for inner in self.disk.subfolders(each)]
        return found

    def by_tail(self, text: str) -> GameFile | None:
        """Find a file on the search paths, even if its path was written for another computer.

        If the path is absolute or contains `..`, its leading folders are dropped until a file
        matches. So `C:/quake/id1/progs/dog.mdl` finds `progs/dog.mdl`.
        """
        for spelling in path_spellings(text):
            parts = path_parts(spelling)
            is_rooted = ":" in spelling or ".." in parts or spelling.startswith(("/", "\\"))
            for first in range(len(parts))[-MAX_TAIL:] if is_rooted else (0,):
                if file := next(self.find("/".join(parts[first:])), None):
                    return file
        return None

    def beside(self, file: GameFile, text: str, chosen: Sequence[Path] = ()) -> GameFile | None:
        """Resolve the path `text`, written in `file`, as absolute or relative to that file.

        The result must be inside the game's folders, or inside one of the `chosen` folders.
        """
        return next(
            (found for found, is_readable in self._resolve(file, text, chosen) if is_readable), None
        )

    def referred_to(
        self, file: GameFile, text: str, chosen: Sequence[Path] = ()
    ) -> GameFile | None:
        """Resolve the path `text`, written in `file`: relative to it, else on the search paths."""
        return self.beside(file, text, chosen) or self.by_tail(text)

    def is_outside(self, file: GameFile, text: str) -> bool:
        """Tell whether the path `text`, written in `file`, exists but may not be read by a map."""
        return any(not is_readable for _, is_readable in self._resolve(file, text, ()))

    def why_not_read(self, file: GameFile, text: str, option: str = _TEXTURE_PATHS) -> str:
        """Say why `referred_to` returned None. The result reads like "was not found"."""
        return _OUTSIDE.format(option=option) if self.is_outside(file, text) else "was not found"

    def _resolve(
        self, file: GameFile, text: str, chosen: Sequence[Path]
    ) -> Iterator[tuple[GameFile, bool]]:
        """Yield each file that a path in `file` could mean, and whether it may be read."""
        for spelling in path_spellings(text):
            start, parts = anchor_of(spelling, file.path.parent)
            if file.member:
                inside = path_parts("/".join([file.member, "..", *parts]))
                folder, _, name = "/".join(inside).rpartition("/")
                if found := self._archive(file.path).get(folder, {}).get(name):
                    yield found, True
                if not spelling.startswith(("/", "\\")) and ":" not in spelling:
                    continue
            if start and parts and (path := self.disk.file(start, parts)):
                is_chosen = any(map(path.is_relative_to, chosen))
                yield loose_file(path), is_chosen or is_allowed(path.parent, self.search_paths)

    @property
    def map_file(self) -> GameFile:
        """The map as a `GameFile`, for resolving paths relative to it. Reading it returns b""."""
        path, container = self._map_path, on_disk(self._map_path)
        member = path.relative_to(container).as_posix() if container != path else ""
        return GameFile(path.name.lower(), container, bytes, member)

    @property
    def own_places(self) -> list[SearchPath]:
        """The search paths that have the map inside them, from the outermost in."""
        own = [each for each in self.search_paths if self._map_path.is_relative_to(each.path)]
        return sorted(own, key=lambda each: len(each.path.parts))

    def companion(self, name: str) -> GameFile | None:
        """Find a file that goes with a compiled level, such as its .lit, by a relative path.

        It may be loose although the level is in an archive, but another game folder's is ignored:
        that would belong to a different level of the same name.
        """
        level = self.map_file
        folder = level.member.rpartition("/")[0] if level.member else level.path.parent.name
        game_folder = level.path.parent if level.member else level.path.parent.parent
        places = [each for each in self.own_places if each.path == game_folder]
        return next(self.find(f"{folder}/{name}", places), None) or self.beside(level, name)

    def user_files(self, text: str, suffixes: tuple[str, ...]) -> list[GameFile]:
        """Return the file at a path that the user entered, or a folder's files with `suffixes`."""
        path = user_path(text, self.map_file.path.parent, self.disk)
        if path and path.is_dir():
            return list(self.disk.files(path, suffixes).values())
        return [loose_file(path)] if path and path.is_file() else []

    @property
    def problems(self) -> list[Problem]:
        return list(self._problems.values())

    def forget_problems(self) -> None:
        self._problems = {}

    def report(self, message: str, kind: ProblemKind = ProblemKind.FILE) -> None:
        self._problems.setdefault(message, Problem(0, message, kind=kind))

    @contextmanager
    def reporting_errors(self, label: str) -> Iterator[None]:
        """Report a damaged or unreadable file as a problem, and go on after the `with` block."""
        try:
            yield
        except DamageError as error:
            self.report(f"{label} {error}")
        except OSError as error:
            self.report(f"{label} cannot be read ({error.strerror})")

    def _list(self, search_path: SearchPath, folder: str) -> dict[str, GameFile]:
        """List a folder's files. Loose files override archives. Among archives, the last wins."""
        parts = path_parts(folder)
        folder = "/".join(parts)
        if not search_path.is_folder:
            return self._archive(search_path.path).get(folder, {})
        files: dict[str, GameFile] = {}
        loose = [(search_path.path, True)] if search_path.allows(parts) else []
        for path, is_folder in [*self._packages(search_path), *loose]:
            if not is_folder:
                files |= self._archive(path).get(folder, {})
            elif ".." not in parts:  # As in the games, a path cannot lead out of the game folder.
                for inner in self.disk.folders(path, parts):
                    files |= self.disk.files(inner)
        return files

    def _list_packages(self, search_path: SearchPath) -> list[tuple[Path, bool]]:
        """List a game folder's archives as (path, is an unpacked folder), sorted by name."""
        if not search_path.is_game:
            return []
        archives = self.disk.files(search_path.path, GAME_ARCHIVES).values()
        found = [(file.path, False) for file in archives]
        found += [(p, True) for p in self.disk.subfolders(search_path.path, UNPACKED_ARCHIVES)]
        return sorted(found, key=lambda package: package[0].name.lower())

    def _archive(self, path: Path) -> Index:
        if path not in self._archives:
            self._archives[path] = {}
            with self.reporting_errors(str(path)):
                self._archives[path] = index_archive(path)
        return self._archives[path]
