"""The ids of a map's parts, and of the objects and collections that are made for them.

Ids are compared as values. Roles and groups also have a text form, which is only for storage.
"""

from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple


class EntityId(NamedTuple):
    """Identifies an entity within one version of its file."""

    line: int
    checksum: int | None  # The CRC-32 of the entity's text, if known.


class BrushId(NamedTuple):
    """Identifies a brush or a patch within one version of its file."""

    number: int  # A brush's index in the file, or the line on which a patch starts.
    is_patch: bool = False


class SideId(NamedTuple):
    """Identifies a brush's side or a whole patch. Faces store it as `map_brush` and `map_line`."""

    brush_index: int  # -1 on a patch.
    line: int  # 0 on a face that was not imported, as Blender fills attributes with zeros.

    @property
    def brush(self) -> BrushId:
        is_patch = self.brush_index < 0
        return BrushId(self.line if is_patch else self.brush_index, is_patch)


class Part(StrEnum):
    """The part of a map that an object represents."""

    MESH = "mesh"  # All the brushes and patches of an entity.
    BRUSH = "brush"
    PATCH = "patch"
    EMPTY = "empty"
    MODEL = "model"  # The model of an entity whose main object is a light or a mesh.
    LIGHT = "light"  # A light entity.
    DERIVED_LIGHT = "derived light"  # A sun, the minlight, or one lamp of a glowing surface.
    CAMERA = "camera"
    PATH = "path"  # A network of path corners.
    SPLINE = "spline"  # A Doom 3 mover's curve.
    LEAK = "leak"


class Faces(StrEnum):
    """The kind of faces that a mesh contains."""

    DRAWN = ""
    TOOLS = "tools"
    COLLISION = "collision"


class Role(NamedTuple):
    """Tells apart the objects that are made for one entity, or for the level as a whole."""

    part: Part
    faces: Faces = Faces.DRAWN
    name: str = ""  # The name of a derived light, or the key of a spline.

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
    key: str = ""  # The editor's id, or a category's name. Empty for the default layer.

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
