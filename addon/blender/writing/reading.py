"""Reads an object in a map's terms: as keys, brushes, lines and a light."""

import json
import math
from collections.abc import Iterator, Mapping

import numpy as np
from bpy.types import Curve, Depsgraph, Light, Material, Object, SpotLight

from ...core.arrays import Floats, cross, dot, unit
from ...core.curves.polylines import polylines_of
from ...core.curves.segments import POSITION, RADIUS, TILT
from ...core.digests import digest
from ...core.formats.map.formatter import NO_TEXTURE, numbers, plain_key, plain_name, plain_text
from ...core.formats.map.records import Pairs
from ...core.games.lights import LightKind
from ...core.geometry.rotations import transformed
from ...core.reload.manifest import ALL_PAIRS, OWN_GEOMETRY
from ...core.writing.brushes import TriangleMesh
from ...core.writing.lights import WantedLamp
from ...core.writing.paths import Line
from ...core.writing.sides import SAME_UV
from ..curves.properties import TRACK_WIDTH, track_width
from ..curves.splines import read_splines
from ..importer.curves import curve_digest
from ..importer.lights import read_power
from ..rna import name_stem, read_array
from ..stored import COLLISION, TEXTURE_NAME
from .draft import Draft

# These custom properties are Brushwork's own, and are not entity keys.
_MARKS = (COLLISION, TEXTURE_NAME, TRACK_WIDTH)
_SAME_POINT = 1e-4


def pairs_of(target: Object) -> Pairs:
    """Read the pairs of the entity that an object, or its original, was made for."""
    try:
        return tuple((str(key), str(value)) for key, value in json.loads(target[ALL_PAIRS]))
    except (KeyError, TypeError, ValueError):
        return ()


def key_changes(
    target: Object, edited: Mapping[str, object], before: Mapping[str, str], draft: Draft
) -> dict[str, str | None]:
    """Turn the edits of an object's custom properties into text. None removes a key."""
    changes = dict[str, str | None]()
    for key, value in edited.items():
        text = _as_text(value)
        if key in (ALL_PAIRS, *_MARKS) or isinstance(value, bytes):
            continue
        if value is None:
            changes[key] = None
            continue
        if text is not None and text == before.get(key):
            continue
        if text is None or not plain_key(key):
            draft.note(target, f'has a property "{key}" that a map cannot hold as a key')
            continue
        name = key if key in before else plain_key(key)
        changes[name] = plain_text(text)
        if (name, changes[name]) != (key, text):
            draft.note(
                target, f'has quotes or line breaks in "{name}": they are written as \' and \\n'
            )
    return changes


def _as_text(value: object) -> str | None:
    if isinstance(value, str):
        return value
    values = value if isinstance(value, list) else [value]
    if all(isinstance(each, int | float) and math.isfinite(each) for each in values):
        return numbers(each if isinstance(each, int) else float(f"{each:.7g}") for each in values)
    return None


def texture_for(material: Material | None, draft: Draft) -> str:
    """Name a material's texture: its `map_texture` property, or else its name."""
    if material is None:
        return NO_TEXTURE
    name = str(material.get(TEXTURE_NAME) or name_stem(material.name))
    if draft.context.game.has_shaders and draft.source.version is None:
        name = name.removeprefix("textures/")
    is_in_map = name.lower() in map(str.lower, draft.source.textures)
    name = draft.known_texture(name) if is_in_map else plain_name(name)
    images = (getattr(node, "image", None) for node in getattr(material.node_tree, "nodes", ()))
    image = None if draft.known_texture(name) else next(filter(None, images), None)
    if image and all(image.size):
        draft.image_sizes.setdefault(name, (image.size[0], image.size[1]))
    return name


def _triangles_of(evaluated: Object, matrix: Floats, draft: Draft) -> TriangleMesh:
    """Triangulate an evaluated object. `matrix` goes from the object's space to the map's."""
    mesh = evaluated.to_mesh()
    try:
        step = 1 if np.linalg.det(matrix) > 0 else -1
        found = mesh.loop_triangles if mesh else ()
        if not found:
            return TriangleMesh(np.empty((0, 3, 3)), np.empty((0, 3, 2)), np.empty(0, np.int64), [])
        loops = read_array(found, "loops", 3, np.int32)[:, ::step]
        vertices = read_array(mesh.loops, "vertex_index", dtype=np.int32)[loops]
        layer = next((each for each in mesh.uv_layers if each.active_render), None)
        uvs = read_array(layer.uv, "vector", 2) if layer else np.full((len(mesh.loops), 2), np.nan)
        materials = [slot.material and slot.material.original for slot in evaluated.material_slots]
        names = [texture_for(each, draft) for each in materials or [None]]
        slots = read_array(found, "material_index", dtype=np.int32).clip(0, len(names) - 1)
        return TriangleMesh(
            transformed(matrix, read_array(mesh.vertices, "co", 3))[vertices],
            uvs[loops].astype(np.float64),
            read_array(found, "polygon_index", dtype=np.int32).astype(np.int64),
            [names[slot] for slot in slots.tolist()],
        )
    finally:
        evaluated.to_mesh_clear()


def _mesh_digest(mesh: TriangleMesh) -> str:
    """Digest a mesh coarsely: Bevel and other modifiers vary in the last bit at each evaluation."""
    # The grid is offset, so that round numbers do not fall on the boundary between two steps.
    steps = [np.floor(each + 0.37) for each in (mesh.corners / _SAME_POINT, mesh.uvs / SAME_UV)]
    return OWN_GEOMETRY + digest(*map(np.ascontiguousarray, steps), repr(mesh.textures).encode())


def own_digest(target: Object, draft: Draft, depsgraph: Depsgraph) -> str:
    """Digest a mesh or a curve of the user's, to tell later whether it has been edited."""
    if target.type == "MESH":
        return _mesh_digest(_triangles_of(target.evaluated_get(depsgraph), np.eye(4), draft))
    return own_curve_digest(target)


def own_curve_digest(target: Object) -> str:
    materials = [slot.name for slot in target.material_slots]
    described = curve_digest(_curve_of(target)), track_width(target), materials
    return OWN_GEOMETRY + digest(repr(described).encode())


def _curve_of(target: Object) -> Curve:
    assert isinstance(target.data, Curve)
    return target.data


def lines_of(target: Object, matrix: Floats) -> Iterator[Line]:
    """Yield each spline that has a length. `matrix` goes from the object's space to the map's."""
    lines = polylines_of(read_splines(_curve_of(target)))
    for index, spline in enumerate(_curve_of(target).splines):
        pieces, closed = np.arange(*lines.starts[index : index + 2]), spline.use_cyclic_u
        if not len(pieces):
            continue
        ends = np.vstack([lines.ends[pieces, 0], lines.ends[pieces[-1:], 1]])
        ends = ends[:-1] if closed else ends
        sides = [np.r_[pieces[-1 if closed else 0], pieces], np.r_[pieces, pieces[-1]]]
        tilts = ends[:, TILT, np.newaxis]
        before, after = (
            lines.lefts[rows] * np.cos(tilts)
            + cross(lines.directions[rows], lines.lefts[rows]) * np.sin(tilts)
            for rows in (each[: len(ends)] for each in sides)
        )
        # The corners are mitred, so that the track keeps its width round a bend.
        middle = unit(before + after)
        lefts = middle / dot(middle, after).clip(min=0.25)[:, np.newaxis]
        lefts *= np.abs(ends[:, RADIUS, np.newaxis]) * track_width(target) / 2
        lefts = lefts @ matrix[:3, :3].T * np.sign(np.linalg.det(matrix))
        yield Line(transformed(matrix, ends[:, POSITION]), lefts, closed, spline.type != "POLY")


def _wanted_lamp(light: Light, rotation: Floats, scale: float) -> WantedLamp:
    """Describe a Blender light for `LightKeys`. An area light counts as a point light."""
    kind = LightKind[light.type.replace("AREA", "POINT")]
    red, green, blue = light.color[:]
    watts = read_power(light) * max(red, green, blue)
    area = math.pi if kind is LightKind.SUN else (2 * math.pi * scale) ** 2
    cone = math.degrees(light.spot_size) if isinstance(light, SpotLight) else None
    # Blender's lamps shine along -Z, and a map's along +X.
    axes = np.column_stack([-rotation[:, 2], -rotation[:, 0], rotation[:, 1]])
    return WantedLamp(kind, (red, green, blue), watts / area, cone, axes)
