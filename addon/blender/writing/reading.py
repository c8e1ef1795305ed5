"""What an object has, in the terms of a map: its keys, its triangles, its lines and its lamp."""

import json
import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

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
from ...core.writing.lights import LampWish
from ...core.writing.paths import Line
from ...core.writing.sides import SAME_UV
from ..curves.properties import TRACK_WIDTH, track_width
from ..curves.splines import read_splines
from ..importer.curves import curve_digest
from ..importer.lights import read_power
from ..rna import name_stem, read_array
from ..stored import COLLISION, TEXTURE_NAME
from .draft import Draft

# They say something to Brushwork, and are no keys.
_MARKS = (COLLISION, TEXTURE_NAME, TRACK_WIDTH)
_SAME_POINT = 1e-4


def pairs_of(target: Any) -> Pairs:
    """Those of the entity that it was made for, which a duplicate has too."""
    try:
        return tuple((str(key), str(value)) for key, value in json.loads(target[ALL_PAIRS]))
    except (KeyError, TypeError, ValueError):
        return ()


def key_changes(
    target: Any, edited: Mapping[str, object], before: Mapping[str, str], draft: Draft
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
            draft.note(
                target, f'has a property "{key}" that is no text or number, and is not written'
            )
            continue
        name = key if key in before else plain_key(key)
        changes[name] = plain_text(text)
        if (name, changes[name]) != (key, text):
            draft.note(
                target, f'has quotes or line breaks in "{name}": they are written as \' and \\n'
            )
    return changes


def _as_text(value: Any) -> str | None:
    if isinstance(value, str):
        return value
    values = value if isinstance(value, list) else [value]
    if all(isinstance(each, int | float) and math.isfinite(each) for each in values):
        return numbers(each if isinstance(each, int) else float(f"{each:.7g}") for each in values)
    return None


def texture_for(material: Any, draft: Draft) -> str:
    """Its `map_texture`, or else its name."""
    if material is None:
        return NO_TEXTURE
    name = str(material.get(TEXTURE_NAME) or name_stem(material.name))
    if draft.context.game.has_shaders and draft.source.version is None:
        name = name.removeprefix("textures/")
    name = (
        draft.known_texture(name)
        if name.lower() in map(str.lower, draft.source.textures)
        else plain_name(name)
    )
    images = (getattr(node, "image", None) for node in getattr(material.node_tree, "nodes", ()))
    if (
        not draft.known_texture(name)
        and (image := next(filter(None, images), None))
        and all(image.size)
    ):
        draft.image_sizes.setdefault(name, (image.size[0], image.size[1]))
    return name


def triangles_of(evaluated: Any, matrix: Floats, draft: Draft) -> TriangleMesh:
    """Of an object as its modifiers leave it. `matrix` leads from its space to the map's."""
    mesh = evaluated.to_mesh()
    try:
        way = 1 if np.linalg.det(matrix) > 0 else -1
        found = mesh.loop_triangles if mesh else ()
        if not found:
            return TriangleMesh(np.empty((0, 3, 3)), np.empty((0, 3, 2)), np.empty(0, np.int64), [])
        loops = read_array(found, "loops", 3, np.int32)[:, ::way]
        vertices = read_array(mesh.loops, "vertex_index", dtype=np.int32)[loops]
        layer = next((each for each in mesh.uv_layers if each.active_render), None)
        uvs = (
            read_array(layer.uv, "vector", 2)[loops]
            if layer
            else np.full((len(loops), 3, 2), np.nan)
        )
        materials = [slot.material and slot.material.original for slot in evaluated.material_slots]
        names = [texture_for(each, draft) for each in materials or [None]]
        slots = read_array(found, "material_index", dtype=np.int32).clip(0, len(names) - 1)
        return TriangleMesh(
            transformed(matrix, read_array(mesh.vertices, "co", 3))[vertices],
            uvs.astype(np.float64),
            read_array(found, "polygon_index", dtype=np.int32).astype(np.int64),
            [names[slot] for slot in slots.tolist()],
        )
    finally:
        evaluated.to_mesh_clear()


def mesh_digest(mesh: TriangleMesh) -> str:
    """Modifiers such as Bevel differ in the last bit from one evaluation to the next."""
    # The steps are shifted, so that round numbers do not lie on their edges.
    steps = [np.floor(each + 0.37) for each in (mesh.corners / _SAME_POINT, mesh.uvs / SAME_UV)]
    return OWN_GEOMETRY + digest(*map(np.ascontiguousarray, steps), repr(mesh.textures).encode())


def own_digest(target: Any, draft: Draft, depsgraph: Any) -> str:
    """Digest a mesh or a curve of the user's, to tell later whether it has been edited."""
    if target.type == "MESH":
        return mesh_digest(triangles_of(target.evaluated_get(depsgraph), np.eye(4), draft))
    described = (
        curve_digest(target.data),
        track_width(target),
        [s.name for s in target.material_slots],
    )
    return OWN_GEOMETRY + digest(repr(described).encode())


def lines_of(target: Any, matrix: Floats) -> Iterator[Line]:
    """Each spline that has a length. `matrix` leads from its space to the map's."""
    lines = polylines_of(read_splines(target.data))
    for index, spline in enumerate(target.data.splines):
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
        # Mitred, so that the track keeps its width round a bend.
        middle = unit(before + after)
        lefts = middle / dot(middle, after).clip(min=0.25)[:, np.newaxis]
        lefts *= np.abs(ends[:, RADIUS, np.newaxis]) * track_width(target) / 2
        lefts = lefts @ matrix[:3, :3].T * np.sign(np.linalg.det(matrix))
        yield Line(transformed(matrix, ends[:, POSITION]), lefts, closed, spline.type != "POLY")


def lamp_wish(light: Any, rotation: Floats, scale: float) -> LampWish:
    """An area lamp is taken for a point."""
    kind = LightKind[light.type.replace("AREA", "POINT")]
    watts = read_power(light) * max(light.color)
    area = math.pi if kind is LightKind.SUN else (2 * math.pi * scale) ** 2
    cone = math.degrees(light.spot_size) if kind is LightKind.SPOT else None
    # Blender's lamps shine along -Z, and a map's along +X.
    turn = np.column_stack([-rotation[:, 2], -rotation[:, 0], rotation[:, 1]])
    return LampWish(kind, light.color[:], watts / area, cone, turn)
