"""Reads and writes what a .blend stores about an imported map: see docs/stored-format.md.

Everything is in plain custom properties, which need no registered add-on and read the same in every
Blender. The ids in `TAG` are stored as bytes, so that the glTF exporter leaves them out of its
extras.
"""

import json
import os
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import bpy
from bpy.types import ID, Object, Scene

from ..core.formats.text import common_ends
from ..core.options import EARLIER_OPTIONS, ImportOptions
from ..core.paths import is_compiled
from ..core.problems import BrushworkError, Problem, ProblemKind
from ..core.reload.manifest import Manifest, decode, encode
from ..core.reload.map_file import is_there, locate, relative_path

VERSION = 3

# Custom property names. Each comment says which data-blocks have the property, then its value.
STORE = "brushwork_map"  # A map's collection: the map's path, options and manifest.
TAG = "brushwork_id"  # A map's objects, inner collections and text: b"MAP_TOKEN:ID".
# A collection: True if glTF export is to skip the collection while it is disabled in renders.
OMITTED = "map_omitted"
LIGHT_MAP = "map_lightmap"  # A mesh object: the image of its baked light.
TEXTURE_NAME = "map_texture"  # A material, or a convex hull's object: the texture's name.
COLLISION = "map_collision"  # An object: how it collides in a game, such as "solid" or "trigger".
# A material: the digest of the `MaterialSpec` that it was built from, unaffected by user edits.
IDENTITY = "brushwork_finish"
# The temporary mesh of Edit Brushes: the object's usual mesh, and the data needed to restore it.
WHOLE_BRUSHES = "brushwork_whole_brushes"
# A train that rides a curve: the keys, such as `target` and `speed`, that Write Back last gave it.
RIDE_KEYS = "brushwork_ride_keys"
# A mesh's corners: a copy of the UVs that aligned its face with the world. See `faces.py`.
WORLD_UVS = ".brushwork_world_uvs"
AS_MADE = "brushwork_made"  # A material, model or light map: hashes as imported, to detect edits.

# For each map's token: a digest of the file as another program last saved it, then a digest for
# each Write Back since. The list is not stored in the .blend, so that an undo does not erase it.
own_writes: dict[str, list[str]] = {}
# For each map's token: what `reload/last_load.py` keeps, until another .blend is opened.
last_loads: dict[str, Any] = {}


class Conflict(NamedTuple):
    """An object that has been changed both in Blender and in the .map file."""

    number: int  # The object's `ObjectRecord.number`.
    name: str
    properties: str  # The conflicting properties, as listed in the panel.


class MapReport(NamedTuple):
    """The problems and conflicts of the last import or reload. Positions are in scene units."""

    problems: tuple[Problem, ...]
    conflicts: int  # The total number of conflicts, which can exceed `len(listed)`.
    listed: tuple[Conflict, ...]


class EditedText(NamedTuple):
    """A map's text while it has changes from Edit Brushes that are not written yet."""

    unedited: bytes  # The file's contents, without the changes.
    edited: bytes  # The contents with the changes. The scene is built from this text.


class StoredMap:
    """The data stored on a map's collection. An undo invalidates it, like any bpy reference."""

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
        """Store the map's path, both absolute and relative to the file `blend`."""
        path = Path(os.path.abspath(path))  # noqa: PTH100
        self.values["path"] = os.fsencode(path)
        self.values["relative_path"] = os.fsencode(relative_path(path, blend))

    @property
    def options(self) -> ImportOptions:
        """The import options shown in the map's panel.

        An option that is missing from an older .blend gets its value from `EARLIER_OPTIONS`, which
        keeps the earlier behaviour.
        """
        stored = self.values["options"]
        return ImportOptions(**{name: stored.get(name, v) for name, v in EARLIER_OPTIONS.items()})

    def options_of(self, manifest: Manifest) -> ImportOptions:
        """Return the options used by the last import, which may differ from the panel's now."""
        return replace(self.options, **manifest.options)

    @property
    def surface_flags(self) -> dict[str, list[str]]:
        return dict(json.loads(self.values.get("surfaces", b"{}")))

    @property
    def report(self) -> MapReport:
        get = self.values.get
        return _read_report(get("problems", b"[]"), get("conflicts", 0), get("disputes", b"[]"))

    def store_problems(self, problems: Sequence[Problem]) -> None:
        rows = [(problem.line, problem.message, problem.position) for problem in problems]
        self.values["problems"] = json.dumps(rows).encode()

    def store_report(self, problems: Sequence[Problem], conflicts: Sequence[Conflict]) -> None:
        self.store_problems(problems)
        self.values["conflicts"] = len(conflicts)
        self.values["disputes"] = json.dumps(conflicts).encode()
        self.values["lacks_textures"] = any(p.kind is ProblemKind.MISSING for p in problems)

    @property
    def is_baked_from_scene(self) -> bool:
        """Whether the light map is from Bake Light, so that a reload must not bake the map's."""
        return bool(self.values.get("scene_light")) and self.options.lighting == "LIGHTMAP"

    @is_baked_from_scene.setter
    def is_baked_from_scene(self, value: bool) -> None:
        self.values.pop("scene_light", None)
        if value:
            self.values["scene_light"] = True

    @property
    def has_edited_text(self) -> bool:
        return "brush_edits" in self.values

    @property
    def edited_text(self) -> EditedText | None:
        if not (stored := self.values.get("brush_edits")):
            return None
        unedited = _decompressed(stored["file"])
        head, tail = unedited[: stored["start"]], unedited[stored["end"] :]
        return EditedText(unedited, head + zlib.decompress(stored["middle"]) + tail)

    def store_edited_text(self, text: EditedText | None) -> None:
        """Store the unedited text, and the edited text from its first change to its last."""
        old = self.values.pop("brush_edits", {}).get("file")
        if text:
            unedited, edited = text
            head, tail = common_ends(unedited, edited)
            is_same = old and _decompressed(old) == unedited
            self.values["brush_edits"] = {
                "file": old if is_same else zlib.compress(unedited, level=1),
                "start": head,
                "end": len(unedited) - tail,
                "middle": zlib.compress(edited[head : len(edited) - tail], level=1),
            }
            self.values["version"] = VERSION

    def read_manifest(self) -> Manifest:
        return decode(self.values.get("record", b""), self.values.get("arrays", b""))

    def store_manifest(self, manifest: Manifest) -> None:
        # Delete the old value first: when overwriting bytes, Blender stops at the first zero byte.
        self.values.pop("arrays", None)
        self.values["record"], self.values["arrays"] = encode(manifest)
        self.values["version"] = VERSION

    def tag(self, block: ID, which: object) -> None:
        block[TAG] = f"{self.token}:{which}".encode()

    def tagged(self, blocks: Iterable[ID]) -> dict[str, list[Any]]:
        """Group this map's data-blocks by their ids. A user's duplicate has its original's id."""
        found: dict[str, list[Any]] = {}
        token = self.token
        for block in blocks:
            owner, which = read_tag(block)
            if owner == token and not block.library:
                found.setdefault(which, []).append(block)
        return found


def new_token() -> str:
    return os.urandom(6).hex()


def read_tag(block: ID) -> tuple[str, str]:
    """Return (map's token, id within that map) from a data-block's `TAG`, or ("", "") if unset."""
    tag = block.get(TAG)
    if not isinstance(tag, bytes):
        return "", ""
    token, _, which = tag.decode(errors="replace").partition(":")
    return token, which


def key_getter(target: ID | Mapping[str, object]) -> Callable[[str], str]:
    """Return a function that gives an object's custom property as text, as `Entity.get` does."""
    return lambda key: str(target.get(key, ""))


def maps_among(collections: Iterable[Any]) -> list[StoredMap]:
    """Return the maps among these collections, except linked ones, which belong to another file."""
    roots = (c for c in collections if STORE in c and not c.library and not c.override_library)
    return [StoredMap(root) for root in dict.fromkeys(roots)]


def maps_in(scene: Scene | None, collection: str = "") -> list[StoredMap]:
    """Return a scene's maps, or only the one whose collection has the given name."""
    maps = maps_among(scene.collection.children_recursive if scene else ())
    return [each for each in maps if collection in ("", each.root.name)]


def map_of(block: ID) -> StoredMap | None:
    """Return the map that a data-block was imported with, unless a newer Brushwork stored it."""
    token = read_tag(block)[0]
    maps = maps_among(bpy.data.collections) if token else ()
    return next((each for each in maps if each.is_readable and each.token == token), None)


def editable_maps(scene: Scene | None) -> list[StoredMap]:
    """Return a scene's maps that can be written back, which compiled levels cannot."""
    return [each for each in maps_in(scene) if each.is_readable and not is_compiled(each.path)]


def map_holding(target: Object, maps: Iterable[StoredMap]) -> StoredMap | None:
    """Return the one of `maps` in whose collection an object is, whoever made the object."""
    return next((each for each in maps if each.root.all_objects.get(target.name) == target), None)


def showing_whole_brushes() -> list[Object]:
    """List the objects whose mesh Edit Brushes has swapped for a mesh of whole brushes."""
    meshes = {each for each in bpy.data.meshes if each.get(WHOLE_BRUSHES) and not each.library}
    return [each for each in bpy.data.objects if each.data in meshes] if meshes else []


def note_paths_from(blend: str, *, trust_absolute: bool = False) -> None:
    """Recompute each map's relative path from `blend`. Skips maps whose file is missing."""
    for stored in maps_among(bpy.data.collections):
        if stored.is_readable:
            path = Path(os.fsdecode(stored.values["path"])) if trust_absolute else stored.path
            if is_there(path):
                stored.point_at(path, blend)


_decompressed = lru_cache(maxsize=1)(zlib.decompress)


@lru_cache(maxsize=16)  # The panel reads the report at every redraw.
def _read_report(rows: bytes, conflicts: int, listed: bytes) -> MapReport:
    problems = (Problem(line, text, at and tuple(at)) for line, text, at in json.loads(rows))
    return MapReport(tuple(problems), conflicts, tuple(map(Conflict._make, json.loads(listed))))
