"""Describes each object that an import should make, so that a reload can compare and store it."""

import re
from base64 import b64encode
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from mathutils import Matrix

from ...core.arrays import Colour, Floats
from ...core.level.nodes import Camera, ClassBox, Curve, Lamp, Mesh, Node
from ...core.options import ImportOptions
from ...core.reload.baseline import box_of
from ...core.reload.manifest import Box, MapState, ObjectRecord, Triple
from ..stored import COLLISION, TEXTURE_NAME
from .collections import collection_path
from .curves import CurveData
from .lights import light_settings
from .materials import LevelMaterials
from .meshes import MeshData
from .models import ModelCollections, cube_size
from .object_settings import camera_settings, keyframes_of

_EMPTY_SIZE = 16  # In map units.
# A level's lights and cameras look along +X with +Z up. Blender's look along -Z with +Y up.
_LOOK_ALONG_X = np.array([[0, 0, -1], [-1, 0, 0], [0, 1, 0]], dtype=float)
_UNROTATED = ((1, 0, 0), (0, 1, 0), (0, 0, 1))
# Matches the brush number in an object's name. Editing the map renumbers brushes, so the number is
# removed before names are compared.
_BRUSH_NUMBER = re.compile(r" \d+(?=(?: tools| collision)?$)")


@dataclass(frozen=True, slots=True)
class ObjectSpec:
    node: Node
    # What the .blend stores about the object, for reloading. Its `number`, `name` and `baseline`
    # are set when the object is made.
    record: ObjectRecord
    geometry: MeshData | CurveData | None

    def fill(self, data: Any, offset: Floats | None = None) -> None:
        """Fill an empty mesh or curve, and save its imported state in `record` to detect edits."""
        if isinstance(self.geometry, MeshData):
            self.record.baseline = self.geometry.fill(data, offset).to_bytes()
        elif self.geometry:
            self.record.written = self.geometry.fill(data, offset)


def object_spec(
    node: Node, materials: LevelMaterials, models: ModelCollections, options: ImportOptions
) -> ObjectSpec:
    content, scale, entity = node.content, options.scale, node.entity
    *rows, _ = node.matrix.tolist()
    *axes, (x, y, z) = zip(*rows, strict=True)
    centre, radius, points = (x, y, z), 0.0, 0
    box: Box = ()
    settings: dict[str, Any] = {}
    geometry: MeshData | CurveData | None = None
    if isinstance(content, Mesh):
        geometry = MeshData(content, options, materials.surface_types, is_drawn=not node.collision)
        box, points = content.box, len(content.positions)
        radius = max(map(abs, box))
    elif isinstance(content, Curve):
        geometry = CurveData(content, scale)
        # A reload recognises an object by its position. For a path, use the middle of its bounding
        # box, because the first point of a loop depends on the order of entities in the file.
        stops = np.vstack([spline.points for spline in content.splines]) + centre
        low, high = stops.min(axis=0), stops.max(axis=0)
        centre, radius = tuple(((low + high) / 2).tolist()), float((high - low).max() / 2)
        box, points = box_of(stops - (x, y, z)), len(stops)
    else:
        shape = content if isinstance(content, Lamp | Camera | ClassBox) else None
        settings = _shared_settings(shape, node.tint, scale)
        # A reload recognises an object by its position. A group's empty has no origin of its own
        # and moves whenever its members change, so ignore its position.
        centre = centre if node.has_origin else (0.0, 0.0, 0.0)
    if extra := _object_settings(node, scale):
        settings = settings | extra

    label = _BRUSH_NUMBER.sub("", node.name) if node.role.is_primitive else node.name
    state = MapState(
        node.role,
        entity.pairs if entity else None,
        centre,
        radius,
        points,
        label,
        collection_path(node.group),
        (x * scale, y * scale, z * scale),
        _euler(tuple(axes), isinstance(content, Lamp | Camera)),
        settings,
        geometry.shape if geometry else "",
        node.scale,
        models.identity(node),
        tuple([value * scale for value in box]),
        node.has_origin,
    )
    record = ObjectRecord(state, entity.line if entity else 0, shares=bool(node.data_id))
    if isinstance(content, Mesh) and content.sources:
        rows = np.array(content.sources[:3], dtype="<i4")
        record.slots = materials.slots(content.surface_types)
        # `primitives` gives each face's brush or patch. When a brush moves to another mesh, a
        # reload uses it to carry over the user's materials, UVs and attributes. That is not done
        # for collision meshes, or for a compiled level, whose faces have no brushes.
        record.primitives = b"" if node.collision or rows[2, 0] < 0 else rows[2].tobytes()
        record.sources = b64encode(rows[:2].tobytes()).decode()
    return ObjectSpec(node, record, geometry)


def _object_settings(node: Node, scale: float) -> dict[str, Any]:
    settings: dict[str, Any] = {} if node.casts_shadows else {"visible_shadow": False}
    if node.travel:
        settings["travel"] = keyframes_of(node.travel, scale)
    elif any(node.offset):
        settings["delta_location"] = [value * scale for value in node.offset]
    if node.collision:
        settings |= {"display_type": "WIRE", COLLISION: node.collision.content.name.lower()}
        if node.collision.texture:
            settings[TEXTURE_NAME] = node.collision.texture
    return settings


@lru_cache(maxsize=1024)
def _shared_settings(
    content: Lamp | Camera | ClassBox | None, tint: Colour | None, scale: float
) -> dict[str, Any]:
    """Return a light's, camera's or empty's settings, with tuples as lists, as JSON has them.

    The result is cached, so do not modify it.
    """
    if isinstance(content, Lamp):
        settings = light_settings(content, scale)
    elif isinstance(content, Camera):
        settings = camera_settings(content, scale)
    else:
        half = cube_size(content) if content else 0
        settings = {
            "empty_display_type": "CUBE" if half else "ARROWS",
            "empty_display_size": (half or _EMPTY_SIZE) * scale,
            **({"color": (*tint, 1.0)} if tint else {}),
        }
    return {name: list(v) if isinstance(v, tuple) else v for name, v in settings.items()}


@lru_cache(maxsize=1024)
def _euler(axes: tuple[Triple, ...], is_aimed: bool) -> Triple:
    if axes == _UNROTATED and not is_aimed:
        return 0.0, 0.0, 0.0
    rotation = np.transpose(axes) @ _LOOK_ALONG_X if is_aimed else np.transpose(axes)
    x, y, z = Matrix(rotation.tolist()).to_euler()[:]
    return x, y, z
