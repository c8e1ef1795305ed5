"""What a .blend keeps about an imported map. docs/stored-format.md describes the format.

All of it is in plain custom properties, which need no registered add-on and read the same in
every Blender. Tags are bytes, which the glTF exporter leaves out of its extras.
"""

import json
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import bpy

from ..core.options import EARLIER_OPTIONS, ImportOptions
from ..core.problems import BrushworkError, Problem, ProblemKind
from ..core.reload.manifest import Manifest, decode, encode
from ..core.reload.map_file import is_there, locate, relative_path

VERSION = 2
STORE = "brushwork_map"  # On the map's collection.
# Keeps a collection out of glTF files. It holds until the user lets the collection render.
OMITTED = "map_omitted"
TAG = "brushwork_id"  # On its objects, inner collections and text: b"TOKEN:WHICH".
LIGHT_MAP = "map_lightmap"  # On a mesh's object: the image of its baked light.
TEXTURE_NAME = "map_texture"  # On a material, and on a convex hull's object.
# On an object: what it is to the player in a game engine, as "solid" or "trigger".
COLLISION = "map_collision"
# A digest of the spec that a material was made from. It outlives the user's edits.
IDENTITY = "brushwork_finish"
# On a material, a model's collection and a light map: digests of it as it was made.
AS_MADE = "brushwork_made"


class Conflict(NamedTuple):
    """An object that both the user and the map have changed."""

    number: int
    name: str
    aspects: str


class MapReport(NamedTuple):
    """What the last import or reload had to say. Positions are in the scene's units."""

    problems: tuple[Problem, ...]
    conflicts: int  # How many there are, listed or not.
    listed: tuple[Conflict, ...]


class StoredMap:
    """A view of a map's collection. Like the collection, it does not outlive an undo."""

    def __init__(self, root: bpy.types.Collection) -> None:
        self.root = root
        self.values: Any = root[STORE]

    @classmethod
    def create(cls, path: Path, options: ImportOptions, token: str) -> "StoredMap":
        root = bpy.data.collections.new(path.stem)
        root[STORE] = {
            "version": VERSION,
            "token": token,
            "options": asdict(options),
            "reload_on_save": False,
            "stamp": "",
        }
        stored = cls(root)
        stored.point_at(path, bpy.data.filepath)
        return stored

    @property
    def is_readable(self) -> bool:
        return bool(self.values["version"] <= VERSION)

    def check_version(self) -> None:
        if not self.is_readable:
            raise BrushworkError("a newer Brushwork imported it: update Brushwork to reload it")

    @property
    def token(self) -> str:
        return str(self.values["token"])

    @property
    def path(self) -> Path:
        absolute, relative = (os.fsdecode(self.values[name]) for name in ("path", "relative_path"))
        return locate(absolute, relative, bpy.data.filepath)

    def point_at(self, path: Path, blend: str) -> None:
        """Note where the map is, and the way there from a .blend."""
        path = Path(os.path.abspath(path))  # noqa: PTH100
        self.values["path"] = os.fsencode(path)
        self.values["relative_path"] = os.fsencode(relative_path(path, blend))

    @property
    def options(self) -> ImportOptions:
        """An option that is newer than the file leaves its objects as they are."""
        stored = self.values["options"]
        return ImportOptions(**{name: stored.get(name, v) for name, v in EARLIER_OPTIONS.items()})

    def options_of(self, manifest: Manifest) -> ImportOptions:
        """Those that its objects were made with. The panel's may have been changed since."""
        return replace(self.options, **manifest.options)

    @property
    def surface_words(self) -> dict[str, list[str]]:
        words: dict[str, list[str]] = json.loads(self.values.get("surfaces", b"{}"))
        return words

    @property
    def report(self) -> MapReport:
        get = self.values.get
        return _read_report(get("problems", b"[]"), get("conflicts", 0), get("disputes", b"[]"))

    def store_report(self, problems: Sequence[Problem], conflicts: Sequence[Conflict]) -> None:
        rows = [(problem.line, problem.message, problem.position) for problem in problems]
        self.values["problems"], self.values["conflicts"] = (
            json.dumps(rows).encode(),
            len(conflicts),
        )
        self.values["disputes"] = json.dumps(conflicts).encode()
        self.values["lacks_textures"] = any(p.kind is ProblemKind.MISSING for p in problems)

    def read_manifest(self) -> Manifest:
        return decode(self.values.get("record", b""), self.values.get("arrays", b""))

    def store_manifest(self, manifest: Manifest) -> None:
        # Blender cuts bytes at their first zero when they replace others.
        self.values.pop("arrays", None)
        self.values["record"], self.values["arrays"] = encode(manifest)
        self.values["version"] = VERSION

    def tag(self, block: Any, which: object) -> None:
        block[TAG] = f"{self.token}:{which}".encode()

    def tagged(self, blocks: Iterable[Any]) -> dict[str, list[Any]]:
        """Those of this map, by their tag. A user's duplicates have their original's."""
        found: dict[str, list[Any]] = {}
        token = self.token
        for block in blocks:
            owner, which = read_tag(block)
            if owner == token and not block.library:
                found.setdefault(which, []).append(block)
        return found


def new_token() -> str:
    return os.urandom(6).hex()


def read_tag(block: Any) -> tuple[str, str]:
    """The token of the map that made it, and which of that map's it is; or empty texts."""
    tag = block.get(TAG)
    if not isinstance(tag, bytes):
        return "", ""
    token, _, which = tag.decode(errors="replace").partition(":")
    return token, which


def key_getter(target: Any) -> Callable[[str], str]:
    """Return a function that gives an object's custom property as text, as `Entity.get` does."""
    return lambda key: str(target.get(key, ""))


def maps_among(collections: Iterable[Any]) -> list[StoredMap]:
    """A linked collection is reloaded in its own file."""
    roots = (c for c in collections if STORE in c and not c.library and not c.override_library)
    return [StoredMap(root) for root in dict.fromkeys(roots)]


def maps_in(scene: Any, collection: str = "") -> list[StoredMap]:
    """All of them, or the one whose collection has this name."""
    maps = maps_among(scene.collection.children_recursive)
    return [each for each in maps if collection in ("", each.root.name)]


def map_of(block: Any) -> StoredMap | None:
    """The map that made it, if that can be read."""
    token = read_tag(block)[0]
    maps = maps_among(bpy.data.collections) if token else ()
    return next((each for each in maps if each.is_readable and each.token == token), None)


def note_paths_from(blend: str, *, trust_absolute: bool = False) -> None:
    """Make every map's relative path start at that .blend. A missing map keeps its paths."""
    for stored in maps_among(bpy.data.collections):
        if stored.is_readable:
            path = Path(os.fsdecode(stored.values["path"])) if trust_absolute else stored.path
            if is_there(path):
                stored.point_at(path, blend)


@lru_cache(maxsize=16)  # The panel asks at every redraw.
def _read_report(rows: bytes, conflicts: int, listed: bytes) -> MapReport:
    problems = (Problem(line, text, at and tuple(at)) for line, text, at in json.loads(rows))
    return MapReport(tuple(problems), conflicts, tuple(map(Conflict._make, json.loads(listed))))
