"""The ids of a map's parts, and of the objects and collections that are made for them.

Ids are compared as values. `Role` and `GroupId` also convert to text, but only to be saved in a
.blend.
"""

from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple


class EntityId(NamedTuple):
    """Identifies an entity within one version of its file."""

    line: int
    checksum: int | None  # The CRC-32 of the entity's text, if known.


class SideId(NamedTuple):
    """Identifies a brush's side or a whole patch. Faces store it as `map_brush` and `map_line`."""

    brush_index: int  # -1 on a patch.
    line: int  # Its line in the file, or one of the two values below.


# The `line` of a face that the user has made, as Blender fills attributes with zeros, and of a face
# whose side has left the map.
NO_LINE, LOST_LINE = 0, -1


class Part(StrEnum):
    """The part of a map that an object represents."""

    MESH = "mesh"  # All the brushes and patches of an entity.
    BRUSH = "brush"
    PATCH = "patch"
    EMPTY = "empty"
    MODEL = "model"  # The model of an entity whose main object is a light or a mesh.
    LIGHT = "light"  # A light entity.
    # A sun, the minlight, or one lamp of a surface light.
    DERIVED_LIGHT = "derived light"
    CAMERA = "camera"
    PATH = "path"  # A curve through linked path_corner entities.
    SPLINE = "spline"  # A Doom 3 mover's curve.
    LEAK = "leak"


class Faces(StrEnum):
    """The kind of faces that a mesh contains."""

    DRAWN = ""
    TOOLS = "tools"
    COLLISION = "collision"


class Role(NamedTuple):
    """Says which of an entity's objects this is, such as its visible mesh or its collision mesh.

    Objects that belong to the whole level, such as the sun, have a role too.
    """

    part: Part
    faces: Faces = Faces.DRAWN
    name: str = ""  # The name of a `DERIVED_LIGHT`, or the entity key that defines a `SPLINE`.

    @property
    def is_primitive(self) -> bool:
        """Whether the object is a single brush or patch."""
        return self.part in (Part.BRUSH, Part.PATCH)

    def to_text(self) -> str:
        return self.name or _ROLE_TEXTS[self]

    @staticmethod
    def from_text(text: str) -> "Role":
        named = Part.SPLINE if text.startswith("curve_") else Part.DERIVED_LIGHT
        return _ROLES.get(text) or Role(named, name=text)


_ROLE_TEXTS = {Role(part, faces): f"{part} {faces}".strip() for part in Part for faces in Faces}
_ROLE_TEXTS[Role(Part.MESH, Faces.COLLISION)] = "collision"
_ROLES = {text: role for role, text in _ROLE_TEXTS.items()}


class GroupKind(StrEnum):
    LAYER = "layer"  # A level editor's layer.
    GROUP = "group"  # A level editor's group.
    CATEGORY = ""  # A collection that Brushwork sorts objects into, such as Lights or Tool Faces.


class GroupId(NamedTuple):
    """Identifies a collection among its siblings, even after the user renames it."""

    kind: GroupKind
    # The level editor's id for the layer or group, or a name such as "lights" for a category. Empty
    # for the default layer.
    key: str = ""

    @staticmethod
    def category(key: str) -> "GroupId":
        return GroupId(GroupKind.CATEGORY, key)

    @property
    def is_from_editor(self) -> bool:
        return self.kind is not GroupKind.CATEGORY

    def to_text(self) -> str:
        return f"{self.kind} {self.key}".strip()


DEFAULT_LAYER = GroupId(GroupKind.LAYER)
# The ids of the nested collections from the map's collection down to one group, outermost first.
GroupPath = tuple[GroupId, ...]


def path_to_text(path: GroupPath) -> str:
    return "".join(f"/{group.to_text()}" for group in path)


@lru_cache(maxsize=1024)
def path_from_text(text: str) -> GroupPath:
    return tuple(map(_group_from_text, text.split("/")[1:]))


def _group_from_text(text: str) -> GroupId:
    kind, _, key = text.partition(" ")
    is_from_editor = kind in (GroupKind.LAYER, GroupKind.GROUP)
    return GroupId(GroupKind(kind), key) if is_from_editor else GroupId.category(text)
