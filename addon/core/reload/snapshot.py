"""The scene's objects at one moment, as plain values and arrays that need no Blender."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..arrays import Floats, Ints
from .baseline import Baseline, Pose, matrix_of
from .conflicts import is_same
from .entity_data import EntityKeys
from .paint import Layer

# The layers that the import fills in, or that Blender does not store as ordinary attributes.
MATERIALS = Layer("material_index", "FACE", "INT")
NORMALS = Layer("custom_normal", "CORNER", "FLOAT_VECTOR")
SMOOTH, SHARP = Layer("use_smooth", "FACE", "BOOLEAN"), Layer("use_edge_sharp", "EDGE", "BOOLEAN")
UVS, LIGHTMAP_UVS = (Layer(name, "CORNER", "FLOAT2") for name in ("UVMap", "Lightmap"))
# Marks on edges and faces. Their attributes' names vary between Blender's versions, and Blender
# drops those attributes while nothing is marked.
MARKS = (
    SHARP,
    Layer("use_seam", "EDGE", "BOOLEAN"),
    Layer("use_freestyle_mark", "EDGE", "BOOLEAN"),
    Layer("use_freestyle_mark", "FACE", "BOOLEAN"),
)


class Setting(NamedTuple):
    """The value of a setting, such as a lamp's energy."""

    value: Any
    limits: tuple[float, float] | None = None  # The range that Blender clamps the value to.

    def equals(self, wanted: Any) -> bool:
        """Whether the setting is as near to `wanted` as Blender lets it be."""
        if self.limits and isinstance(wanted, int | float):
            wanted = min(max(wanted, self.limits[0]), self.limits[1])
        return is_same(self.value, wanted)


@dataclass(frozen=True, slots=True)
class MeshState:
    arrays: Baseline
    side_ids: Ints  # (2, faces): each face's `SideId`.
    # True if rebuilding the mesh would lose sculpting, loose edges or attributes of unknown type.
    has_extra_shape: bool = False
    layers: Mapping[Layer, Floats] | None = None  # Each is (corners, channels). None if not read.


class CurveState(NamedTuple):
    points: Floats
    digest: str


@dataclass(frozen=True, slots=True, kw_only=True)
class ObjectState:
    name: str
    type: str
    pose: Pose  # Excludes the delta transform, which animates doors and lifts.
    parent_matrix: Floats | None = None  # Parent space to world space, or None without a parent.
    # The path of each collection that the object is in. None for a collection that the user made.
    collections: tuple[str | None, ...] = ("",)
    keys: Mapping[str, object] = field(default_factory=dict)
    settings: Mapping[str, Setting] = field(default_factory=dict)
    model: str = ""  # The identity of the collection that the object instances.
    materials: tuple[str | None, ...] = ()  # The identity of the material in each slot.
    geometry: MeshState | CurveState | None = None  # None if there is none, or it was not read.
    own_digest: str | None = None  # A digest of geometry that the user made, after its modifiers.
    has_shape_keys: bool = False
    has_modifiers: bool = False
    has_rendered_modifiers: bool = False
    is_animated: bool = False  # The user's keyframes or constraints move the object.
    # True if the user changed a setting of the object or its data that no field above covers.
    has_other_settings: bool = False
    has_edited_data: bool = False  # The object's data is renamed, or has custom properties.

    @property
    def matrix(self) -> Floats:
        """The object's matrix in the world."""
        own = matrix_of(self.pose)
        return own if self.parent_matrix is None else self.parent_matrix @ own


@dataclass(frozen=True, slots=True)
class Snapshot:
    # The map's objects that were read, by record number. A deleted object is None.
    objects: Mapping[int, ObjectState | None]
    keys: EntityKeys = field(default_factory=EntityKeys)
