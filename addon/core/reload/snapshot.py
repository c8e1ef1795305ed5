"""The scene's objects at one moment, as plain values and arrays that need no Blender."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..arrays import Floats, Ints
from .anchors import Pose, matrix_of
from .baseline import Baseline
from .details import Layer
from .entity_keys import EntityKeys
from .merging import is_same

# The layers that are not attributes of a mesh, or that the map gives values to.
MATERIALS = Layer("material_index", "FACE", "INT")
NORMALS = Layer("custom_normal", "CORNER", "FLOAT_VECTOR")
SMOOTH, SHARP = Layer("use_smooth", "FACE", "BOOLEAN"), Layer("use_edge_sharp", "EDGE", "BOOLEAN")
UVS, LIGHTMAP_UVS = (Layer(name, "CORNER", "FLOAT2") for name in ("UVMap", "Lightmap"))
# Blender's versions keep these under different names, and drop them while nothing is marked.
MARKS = (
    SHARP,
    Layer("use_seam", "EDGE", "BOOLEAN"),
    Layer("use_freestyle_mark", "EDGE", "BOOLEAN"),
    Layer("use_freestyle_mark", "FACE", "BOOLEAN"),
)


class Setting(NamedTuple):
    """The value of a setting, such as a lamp's energy."""

    value: Any
    limits: tuple[float, float] | None = None  # Blender clamps a number to these.

    def equals(self, wanted: Any) -> bool:
        """Whether the setting is as near to `wanted` as Blender lets it be."""
        if self.limits and isinstance(wanted, int | float):
            wanted = min(max(wanted, self.limits[0]), self.limits[1])
        return is_same(self.value, wanted)


@dataclass(frozen=True, slots=True)
class MeshState:
    arrays: Baseline
    side_ids: Ints  # (2, faces): each face's `SideId`.
    # Sculpting, loose edges or attributes of an unknown type, which cannot follow a brush's side.
    has_extra_shape: bool = False
    layers: Mapping[Layer, Floats] | None = None  # Each is (corners, channels). None if not read.


class CurveState(NamedTuple):
    points: Floats
    digest: str


@dataclass(frozen=True, slots=True, kw_only=True)
class ObjectState:
    name: str
    type: str
    pose: Pose  # Without the delta transform, which opens a door.
    parent_matrix: Floats | None = None  # From the pose's space to the world, if it has a parent.
    collections: tuple[str | None, ...] = ("",)  # The path of each, or None for one of the user's.
    keys: Mapping[str, object] = field(default_factory=dict)
    settings: Mapping[str, Setting] = field(default_factory=dict)
    model: str = ""  # The identity of the collection that the object instances.
    materials: tuple[str | None, ...] = ()  # The identity of the material in each slot.
    geometry: MeshState | CurveState | None = None  # None also if it was not read.
    own_digest: str | None = None  # Of geometry that the user made, with its modifiers.
    has_shape_keys: bool = False
    has_modifiers: bool = False
    has_rendered_modifiers: bool = False
    is_animated: bool = False  # The user's keyframes or constraints move it.
    has_other_settings: bool = False  # Any other setting of the object or its data is not as new.
    has_tagged_data: bool = False  # The user has renamed its data, or given that properties.

    @property
    def matrix(self) -> Floats:
        """Where the object is in the world."""
        own = matrix_of(self.pose)
        return own if self.parent_matrix is None else self.parent_matrix @ own


@dataclass(frozen=True, slots=True)
class Snapshot:
    # The map's objects that were asked for, by their record's number. A deleted one is None.
    objects: Mapping[int, ObjectState | None]
    added: tuple[ObjectState, ...] = ()  # The user's meshes, duplicates of the map's included.
    keys: EntityKeys = field(default_factory=EntityKeys)
