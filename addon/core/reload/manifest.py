"""What an import remembers of a map, so that a reload can tell who has changed what.

This is a stored format, which docs/stored-format.md describes.
"""

import json
import zlib
from base64 import b64decode, b64encode
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from itertools import accumulate, pairwise
from operator import attrgetter
from typing import TYPE_CHECKING, Any, NamedTuple

from ..identity import EntityId, Faces, Role
from ..problems import BrushworkError

if TYPE_CHECKING:  # Importing `records` would load NumPy at Blender's start.
    from ..formats.map.records import Pairs

# The name of the custom property that stores all of an entity's key/value pairs, as JSON.
ALL_PAIRS = "map_keys"
# Prefix of `ObjectRecord.written` for geometry that the user modelled and wrote back to the map.
OWN_GEOMETRY = "own "

Triple = tuple[float, float, float]
Box = tuple[float, ...]  # The three lowest coordinates, and then the three highest.
Slots = tuple[tuple[str, str], ...]  # For each material slot: a texture, and a material's identity.


class MapState(NamedTuple):
    """What the map says about one object."""

    role: Role
    pairs: "Pairs | None"  # None for an object that has no entity, such as the camera.
    centre: Triple  # In map units, as is `reach`.
    reach: float  # How far the geometry extends from the centre along any axis.
    points: int  # The number of vertices or control points.
    label: str  # The object's name, without a brush's index.
    # The path of the object's collection. It is empty for the map's root collection.
    collection: str
    location: Triple
    rotation: Triple
    settings: Mapping[str, Any]  # Attributes of a light, a camera or an empty. Records share them.
    shape: str  # A digest of a mesh or a curve.
    scale: Triple = (1.0, 1.0, 1.0)
    model: str = ""  # The identity of the collection that the object instances.
    box: Box = ()  # The bounding box of the geometry, relative to `location`.
    has_origin: bool = False  # The map gives the origin explicitly, by a key or an origin brush.


class Anchor(NamedTuple):
    """An object's pivot and bounds in the map, as of when a reload last placed its geometry."""

    location: Triple
    rotation: Triple
    box: Box
    has_origin: bool
    # The (4, 4) matrix from the map's pivot to the object's origin, or None if they coincide.
    offset: list[list[float]] | None = None


class KeptFaces(NamedTuple):
    """The imported faces that an edited mesh started from, kept once the map no longer has them."""

    baseline: str  # A `Baseline` in base64. Its positions are in map units, in the object's space.
    sources: str
    slots: Slots


@dataclass(slots=True)
class ObjectRecord:
    """The stored state of one imported object, as of the last import or reload."""

    state: MapState
    line: int
    slots: Slots = ()
    # Each face's `SideId`, in base64. Empty after a shape conflict is settled in the user's favour.
    sources: str = ""
    number: int = 0  # Identifies the object. Also stored in its `TAG` custom property.
    name: str = ""
    written: str = ""  # A digest of a curve as imported, or of the user's geometry as written.
    # For each property in conflict, the map's value before the conflict began.
    conflict_base: dict[str, Any] = field(default_factory=dict)
    is_aside: bool = False  # The map has dropped the object, and it is in Set Aside.
    checksum: int | None = None  # The CRC-32 of the entity's text.
    anchor: Anchor | None = None  # None if it equals `anchor_of(state)`.
    shares: bool = False  # The map lets the object share its mesh or its light with others.
    kept: KeptFaces | None = None  # Set when a shape conflict is settled in the user's favour.
    baseline: bytes = b""  # A mesh's `Baseline`.
    # Each face's brush or patch, as an index into `Manifest.primitives`. Empty if unknown.
    primitives: bytes = b""

    @property
    def entity(self) -> EntityId:
        return EntityId(self.line, self.checksum)

    @property
    def object_type(self) -> str:
        """The type that Blender gives an object with this record's geometry."""
        return "MESH" if self.slots else "CURVE"

    @property
    def has_brushes(self) -> bool:
        """Whether the object shows brushes or patches, drawn or not. False for collision."""
        return bool(self.slots) and self.state.role.faces is not Faces.COLLISION

    @property
    def has_own_geometry(self) -> bool:
        """Whether the user made the object, and Write Back has put it into the map."""
        return self.written.startswith(OWN_GEOMETRY) and not self.sources


class CollectionRecord(NamedTuple):
    """What the map says about one collection, and the name that Blender gave it."""

    label: str
    hidden: bool
    omitted: bool
    locked: bool
    name: str = ""


@dataclass(slots=True)
class Manifest:
    records: list[ObjectRecord] = field(default_factory=list)
    collections: dict[str, CollectionRecord] = field(default_factory=dict)  # By path.
    next_number: int = 1
    options: dict[str, Any] = field(default_factory=dict)  # The import options last used.
    faults: list[str] = field(default_factory=list)  # A fingerprint of each syntax error.
    # The table of `level_primitives`, which identifies brushes and patches.
    primitives: bytes = b""
    # Encoded `Paint`: the user's edits to faces that are not in the level at present.
    orphans: bytes = b""


_BINARY = ("baseline", "primitives")
_COLUMNS = tuple(each.name for each in fields(ObjectRecord)[1:] if each.name not in _BINARY)
# The columns whose stored names are not those of their fields.
_STORED_AS = {"role": "kind", "collection": "shelf", "conflict_base": "held"}


def encode(manifest: Manifest) -> tuple[bytes, bytes]:
    """Encode a manifest as compressed JSON, and its binary arrays end to end."""
    records = manifest.records
    states = [record.state for record in records]
    objects = {name: list(map(attrgetter(name), states)) for name in MapState._fields}
    objects |= {name: list(map(attrgetter(name), records)) for name in _COLUMNS}
    objects["role"] = [role.to_text() for role in objects["role"]]
    whole: dict[str, Any] = {"shelves": manifest.collections}
    whole |= {name: getattr(manifest, name) for name in ("next_number", "options", "faults")}
    # Thousands of objects can have the same keys and materials, so these go into tables.
    for name in ("pairs", "slots"):
        rows: dict[Any, int] = {}
        objects[name] = [rows.setdefault(value, len(rows)) for value in objects[name]]
        whole[name] = list(rows)
    # Likewise, hundreds of lamps can share one dictionary of settings.
    table = {id(each): each for each in objects["settings"]}
    numbers = {key: number for number, key in enumerate(table)}
    objects["settings"] = [numbers[id(each)] for each in objects["settings"]]
    whole["settings"] = list(table.values())
    whole["objects"] = {_STORED_AS.get(name, name): column for name, column in objects.items()}
    arrays = [manifest.primitives, manifest.orphans]
    arrays += [getattr(record, name) for record in records for name in _BINARY]
    whole["sizes"] = list(map(len, arrays))
    text = json.dumps(whole, separators=(",", ":"), check_circular=False)
    return b64encode(zlib.compress(text.encode(), level=1)), b"".join(arrays)


def decode(text: bytes, arrays: bytes) -> Manifest:
    """Decode a manifest. A column or a key that the stored text lacks gets its default."""
    try:
        whole = json.loads(zlib.decompress(b64decode(text)))
        names = {stored: name for name, stored in _STORED_AS.items()}
        objects = {names.get(name, name): column for name, column in whole["objects"].items()}
        objects["role"] = list(map(Role.from_text, objects["role"]))
        count = len(objects["role"])
        defaults = MapState._field_defaults | dict.fromkeys(("checksum", "anchor", "kept"))
        defaults["shares"] = False
        for name, default in defaults.items():
            objects.setdefault(name, [default] * count)
        for name in ("pairs", "slots"):
            table = [None if row is None else tuple(map(tuple, row)) for row in whole[name]]
            objects[name] = [table[index] for index in objects[name]]
        if "settings" in whole:
            objects["settings"] = [whole["settings"][index] for index in objects["settings"]]
        for name in ("centre", "location", "rotation", "scale", "box"):
            objects[name] = map(tuple, objects[name])
        objects["anchor"] = [row and _anchor(*row) for row in objects["anchor"]]
        objects["kept"] = [row and _kept_faces(row) for row in objects["kept"]]

        ends = [0, *accumulate(whole.get("sizes", [0] * (2 + len(_BINARY) * count)))]
        if ends[-1] != len(arrays):
            raise ValueError("its arrays are not all there")
        primitives, orphans, *binary = (arrays[start:end] for start, end in pairwise(ends))
        columns = [map(MapState, *(objects[name] for name in MapState._fields))]
        columns += [objects[name] for name in _COLUMNS]
        records = list(map(ObjectRecord, *columns, binary[0::2], binary[1::2]))
        collections = {path: CollectionRecord(*values) for path, values in whole["shelves"].items()}
        settings = whole["next_number"], whole.get("options", {}), whole.get("faults", [])
        return Manifest(records, collections, *settings, primitives, orphans)
    except (zlib.error, ValueError, LookupError, TypeError) as error:
        raise BrushworkError("the record of its import is damaged: import it again") from error


def _kept_faces(row: Any) -> KeptFaces:
    return KeptFaces(row[0], row[1], tuple(map(tuple, row[2])))


def _anchor(location: Any, rotation: Any, box: Any, has_origin: bool, offset: Any) -> Anchor:
    return Anchor(tuple(location), tuple(rotation), tuple(box), has_origin, offset)
