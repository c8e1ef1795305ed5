"""What an object has, in the terms of a map: its keys, its triangles, its lines and its lamp."""

import json
import math
from collections.abc import Iterator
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
from ...core.writing.brushes import TriangleMesh
from ...core.writing.lights import LampWish
from ...core.writing.paths import Line
from ...core.writing.sides import SAME_UV
from ..curves.properties import TRACK_WIDTH, track_width
from ..curves.splines import read_splines
from ..importer.entity_keys import EntityKeys
from ..importer.lights import read_power
from ..rna import name_stem, read_array
from ..stored import ALL_PAIRS, COLLISION, TEXTURE_NAME
from .draft import Draft

OWN = "own "  # How the digest starts of geometry that the user made, and that has been written.
# They say something to Brushwork, and are no keys.
_MARKS = (COLLISION, TEXTURE_NAME, TRACK_WIDTH)
_SAME_POINT = 1e-4


def pairs_of(target: Any) -> Pairs:
    """Those of the entity that it was made for, which a duplicate has too."""
    try:
        return tuple((str(key), str(value)) for key, value in json.loads(target[ALL_PAIRS]))
    except (KeyError, TypeError, ValueError):
        return ()


def key_changes(target: Any, pairs: Pairs, keys: EntityKeys, draft: Draft) -> dict[str, str | None]:
    """How its custom properties differ from the pairs."""
    before, changes = keys.properties(pairs), dict[str, str | None]()
    for key, value in target.items():
        text = _as_text(value)
        if (
            key in keys.taken
            or key in _MARKS
            or text == before.get(key)
            or isinstance(value, bytes)
        ):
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
    gone = (key for key in before if key not in target and key not in (ALL_PAIRS, *_MARKS))
    return changes | dict.fromkeys(gone)


def _as_text(value: Any) -> str | None:
    if isinstance(value, str):
        return value
    values = value.to_list() if hasattr(value, "to_list") else [value]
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
    return OWN + digest(*map(np.ascontiguousarray, steps), repr(mesh.textures).encode())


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
