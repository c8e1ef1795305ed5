"""What an import remembers of a map, so that a reload can tell who has changed what.

This is a stored format: docs/stored-format.md describes it.
"""

import json
import zlib
from base64 import b64decode, b64encode
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

from ..problems import BrushworkError

Pairs = tuple[tuple[str, str], ...]
Triple = tuple[float, float, float]
Slots = tuple[tuple[str, str], ...]  # For each material slot: its texture, and its identity.


class MapState(NamedTuple):
    """What the map says about one object."""

    kind: str  # Its node's role, less any index: "mesh", "brush tools", "light"...
    pairs: Pairs | None  # None where it stands for no entity.
    centre: Triple  # In map units, as is `reach`.
    reach: float  # How far its geometry extends from the centre along any axis.
    points: int
    label: str  # Its node's name, less any index.
    collection: str  # The path of its collection; empty for the map's own.
    location: Triple
    rotation: Triple
    settings: dict[str, Any]  # Attributes of a light, a camera or an empty.
    shape: str  # A digest of a mesh or a curve.
    scale: Triple = (1.0, 1.0, 1.0)
    model: str = ""  # The identity of what it instances.


@dataclass(slots=True)
class ObjectRecord:
    """One object: what the map last said about it, and what was last written to it."""

    state: MapState
    line: int
    slots: Slots = ()
    sources: str = ""  # Its faces' brushes and lines.
    number: int = 0  # The object carries this.
    name: str = ""
    written: str = ""  # A digest of what Blender made of its geometry.
    # For each aspect that both sides have changed: what the map said before that.
    conflict_base: dict[str, Any] = field(default_factory=dict)
    is_aside: bool = False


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


_RECORD_FIELDS = tuple(each.name for each in fields(ObjectRecord)[1:])
# The columns whose stored names are not those of their fields.
_STORED_AS = {"collection": "shelf", "conflict_base": "held"}


def encode(manifest: Manifest) -> bytes:
    records = manifest.records
    objects: dict[str, list[Any]] = {
        name: [record.state[index] for record in records]
        for index, name in enumerate(MapState._fields)
    }
    objects |= {name: [getattr(record, name) for record in records] for name in _RECORD_FIELDS}
    # Thousands of brushes can have the same keys and materials.
    tables = {}
    for name in ("pairs", "slots"):
        rows: dict[Any, int] = {}
        objects[name] = [rows.setdefault(value, len(rows)) for value in objects[name]]
        tables[name] = list(rows)
    objects = {_STORED_AS.get(name, name): column for name, column in objects.items()}
    whole = {
        "objects": objects,
        "shelves": manifest.collections,
        "next_number": manifest.next_number,
    }
    text = json.dumps(whole | tables, separators=(",", ":"))
    # Blender cuts bytes at their first zero when they replace others.
    return b64encode(zlib.compress(text.encode(), level=1))


def decode(stored: bytes) -> Manifest:
    try:
        whole = json.loads(zlib.decompress(b64decode(stored)))
        names = {stored: name for name, stored in _STORED_AS.items()}
        objects = {names.get(name, name): column for name, column in whole["objects"].items()}
        for name, default in MapState._field_defaults.items():
            objects.setdefault(name, [default] * len(objects["kind"]))
        for name in ("pairs", "slots"):
            table = [None if row is None else tuple(map(tuple, row)) for row in whole[name]]
            objects[name] = [table[index] for index in objects[name]]
        for name in ("centre", "location", "rotation", "scale"):
            objects[name] = map(tuple, objects[name])
        states = map(MapState, *(objects[name] for name in MapState._fields))
        records = list(map(ObjectRecord, states, *(objects[name] for name in _RECORD_FIELDS)))
        collections = {path: CollectionRecord(*values) for path, values in whole["shelves"].items()}
        return Manifest(records, collections, whole["next_number"])
    except (zlib.error, ValueError, LookupError, TypeError) as error:
        raise BrushworkError("the record of its import is damaged: import it again") from error
