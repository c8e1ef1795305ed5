"""Migrates data stored by earlier releases. No other module knows the older formats.

Format 1 stores no options, checksums, fingerprints of syntax errors or `Baseline` (the mesh as
imported). It only has a digest of each whole mesh, which changes with any edit of materials or UVs.
So the `Baseline` is recovered by undoing likely edits on the present mesh until the digest matches.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np
from bpy.types import Mesh, Object

from ...core.arrays import Ints
from ...core.digests import digest
from ...core.geometry.clipping import PolygonPool
from ...core.geometry.polygons import Polygons
from ...core.geometry.rotations import transformed
from ...core.geometry.surfaces import weld
from ...core.level.level import Level
from ...core.options import DESCRIPTIONS, EARLIER_OPTIONS
from ...core.reload.baseline import (
    Baseline,
    box_of,
    find_origin,
    matrix_of,
    pivot_matrix,
    side_ids,
    to_pivot,
)
from ...core.reload.conflicts import SHAPE
from ...core.reload.manifest import Anchor, Manifest, ObjectRecord
from ...core.reload.map_file import stamp_of
from ..importer.curves import curve_digest, curve_points
from ..importer.meshes import (
    BRUSH_ATTRIBUTE,
    LINE_ATTRIBUTE,
    UV_MAP,
    MeshData,
    read_arrays,
    with_derived,
)
from ..importer.object_settings import has_value, owner_of
from ..importer.object_specs import ObjectSpec
from ..materials.light_maps import LIGHTMAP
from ..rna import animated_paths, read_array
from ..stored import StoredMap
from .mesh_layers import mesh_of
from .poses import pose_of

_PLACES_PER_UNIT = 16  # Faces are looked up by their centres, rounded to this grid.
_ON_PLANE = 0.05  # In map units.


def read_manifest(stored: StoredMap, level: Level | None = None) -> Manifest:
    """Read a map's manifest in the current format. Pass `level` if the .map has been loaded."""
    stored.check_version()
    manifest = stored.read_manifest()
    if stored.values["version"] == 1:
        manifest.options = {"scale": _stored_scale(manifest.records, stored.options.scale)}
        reported = {problem.message for problem in stored.report.problems}
        faults = level.source.faults if level else ()
        manifest.faults = [each.fingerprint for each in faults if each.problem.message in reported]
        return manifest
    made_with = {**EARLIER_OPTIONS, **manifest.options}
    manifest.options = {name: made_with[name] for name in DESCRIPTIONS}
    return manifest


def recover_records(
    stored: StoredMap,
    manifest: Manifest,
    objects: Mapping[int, Object],
    level: Level | None,
    matches: Sequence[tuple[ObjectSpec, ObjectRecord]] | None = None,
) -> None:
    """Fill in the fields that records from older releases lack.

    During a reload, `matches` pairs each new spec with its old record.
    """
    users = Counter(each.data for each in objects.values())
    for new, record in matches or ():
        settings = record.state.settings
        if "type" in settings and "falloff" not in settings and record.number in objects:
            target = objects[record.number]
            is_shared = users[target.data] > 1 and not record.shares
            _keep_lamp_edits(target, record, new.record, is_shared=is_shared)
    if stored.values["version"] != 1:
        return
    specs = {record.number: spec for spec, record in matches or ()}
    checksums = {e.line: crc for e, crc in level.source.checksums.items()} if level else {}
    is_same_file = stamp_of(stored.path) == stored.values["stamp"]
    for record in manifest.records:
        spec = specs.get(record.number)
        if matches is None:
            record.checksum = checksums.get(record.line)
        elif spec and is_same_file:
            record.checksum = spec.record.checksum
        if record.number in objects:
            _recover_shape(record, objects[record.number], spec, manifest.options["scale"])


def _keep_lamp_edits(
    target: Object, old: ObjectRecord, new: ObjectRecord, *, is_shared: bool
) -> None:
    """Keep the user's edits to a lamp that an older release imported without a falloff."""
    if target.type != "LIGHT" or old.state.pairs != new.state.pairs:
        return
    before, light = dict(old.state.settings), target.data
    for name, value in new.state.settings.items():
        is_edited = name in before and not has_value(owner_of(target, name), name, before[name])
        is_edited |= name == "flicker" and "energy" in animated_paths(light)
        if (is_edited or is_shared) and name not in old.conflict_base:
            before[name] = value
    old.state = old.state._replace(settings=before)


def _stored_scale(records: Iterable[ObjectRecord], otherwise: float) -> float:
    """Work out the import's scale from a position stored in both map units and Blender units."""
    for state in (record.state for record in records if record.slots or not record.state.shape):
        axis = int(np.abs(state.centre).argmax())
        if state.centre[axis]:
            return state.location[axis] / state.centre[axis]
    return otherwise


def _recover_shape(
    record: ObjectRecord, target: Object, spec: ObjectSpec | None, scale: float
) -> None:
    """Rebuild `record.anchor` and `record.baseline`. `scale` is that of the original import."""
    state, base = record.state, record.conflict_base
    if not state.shape or target.type != record.object_type:
        return
    # In format 1, a shape conflict also kept the location and rotation from being updated.
    location, rotation = state.location, state.rotation
    if SHAPE in base:
        location = tuple(base.pop("location", location))
        rotation = tuple(base.pop("rotation", rotation))
    centre = np.array(state.centre) * scale - state.location
    cube = (*(centre - state.reach * scale).tolist(), *(centre + state.reach * scale).tolist())
    given = Anchor(location, rotation, cube, spec.record.state.has_origin if spec else False)
    is_mesh = target.type == "MESH"
    points = read_arrays(mesh_of(target)).positions if is_mesh else curve_points(target.data)
    found, _ = find_origin(given, matrix_of(pose_of(target)), points, None)
    if is_mesh and (arrays := _baseline(record, target, spec, (given, found), scale)):
        record.baseline, found, points = arrays.to_bytes(), given, arrays.positions
    elif not is_mesh and curve_digest(target.data) == record.written:
        found = given
    record.anchor = found._replace(box=box_of(to_pivot(found, points)))


def _baseline(
    record: ObjectRecord,
    target: Object,
    spec: ObjectSpec | None,
    anchors: tuple[Anchor, Anchor],
    scale: float,
) -> Baseline | None:
    shape, mesh = record.conflict_base.get(SHAPE, record.state.shape), mesh_of(target)
    geometry = spec.geometry if spec and isinstance(spec.geometry, MeshData) else None
    current, wanted = read_arrays(mesh), shape.split()[0]
    is_derived_kept = _digest_of_extras(mesh) == record.written
    if geometry and geometry.shape.split()[0] == wanted:
        found: Baseline | None = geometry.arrays
    elif len(current.face_starts) != side_ids(record.sources).shape[1]:
        found = None
    else:
        found = _search(current, wanted, record, spec, anchors, scale)
    if found and is_derived_kept and found.has_topology_of(current):
        return with_derived(found, mesh, shape)
    return found


def _search(
    current: Baseline,
    wanted: str,
    record: ObjectRecord,
    spec: ObjectSpec | None,
    anchors: tuple[Anchor, Anchor],
    scale: float,
) -> Baseline | None:
    """Undo likely edits of origin, materials and shading until the mesh has the `wanted` digest."""
    positions = to_pivot(anchors[1], current.positions).astype(np.float32)
    restored = current._replace(positions=positions)
    polygons = _in_map(restored, anchors[0], scale)
    latest = _CurrentMesh(spec, record) if spec else None
    known = latest.slots_of(polygons) if latest else np.full(len(polygons), -1)
    slots, is_added = current.face_slots, current.face_slots >= len(record.slots)
    guesses = (
        np.where(known < 0, slot, known).astype(np.int32)
        for guess in range(len(record.slots))
        for slot in [np.where(is_added, guess, slots)]
    )
    for arrays, guess in product((current, restored) if anchors[1].offset else (current,), guesses):
        for face_slots in (slots, np.where(is_added, guess, slots), guess):
            for smooth in (current.smooth, np.zeros_like(current.smooth)):
                candidate: Baseline = arrays._replace(face_slots=face_slots, smooth=smooth)
                if candidate.digest() == wanted:
                    return candidate
    # No digest matched, so the user has made other edits, such as to UVs. If every face still lies
    # on one of the map's planes, treat the shape as unedited and all its layers as edited.
    has_points = len(current.positions) == record.state.points
    if not (has_points and latest and latest.has_planes_of(polygons)):
        return None
    unknown = np.full_like(current.uvs, np.nan)
    return restored._replace(
        face_slots=np.full_like(slots, -1), smooth=np.zeros_like(current.smooth), uvs=unknown
    )


class _CurrentMesh:
    """An object's mesh, as built from the current version of the map."""

    def __init__(self, spec: ObjectSpec, record: ObjectRecord) -> None:
        assert isinstance(spec.geometry, MeshData)
        mesh, textures = spec.geometry.mesh, [texture for texture, _ in record.slots]
        corners = transformed(spec.node.matrix, mesh.positions)[mesh.corner_vertices]
        self._polygons = Polygons(corners, mesh.face_starts)
        slots = [textures.index(name) if name in textures else -1 for name, _ in spec.record.slots]
        self._slots = np.take(slots, mesh.face_slots).tolist()

    def slots_of(self, polygons: Polygons) -> Ints:
        """For each polygon, return the old slot of the texture that the map has there, or -1."""
        slots = dict(zip(_places(self._polygons), self._slots, strict=True))
        return np.array([slots.get(place, -1) for place in _places(polygons)])

    def has_planes_of(self, polygons: Polygons) -> bool:
        own, planes = self._polygons.planes(), polygons.planes()
        rows = np.arange(len(polygons))
        if np.abs(PolygonPool(polygons).distance_ranges(rows, planes)).max() > _ON_PLANE:
            return False
        # Represent each plane by a point along its normal, so that `weld` finds equal planes.
        feet = [each.normals * (each.distances[:, np.newaxis] + 1e3) for each in (own, planes)]
        points = np.concatenate(feet)
        labels, _ = weld(points, np.zeros(len(points), np.int64), _ON_PLANE)
        return bool(np.isin(labels[len(own) :], labels[: len(own)]).all())


def _in_map(arrays: Baseline, anchor: Anchor, scale: float) -> Polygons:
    polygons = arrays.surface().polygons()
    return Polygons(transformed(pivot_matrix(anchor), polygons.corners) / scale, polygons.starts)


def _places(polygons: Polygons) -> Iterator[tuple[float, ...]]:
    facing = np.hstack([polygons.centres(), polygons.planes().normals])
    return map(tuple, np.rint(facing * _PLACES_PER_UNIT).tolist())


def _digest_of_extras(mesh: Mesh) -> str:
    """Compute format 1's digest of a mesh's extra layers, seams and sharp edges, or ""."""
    ordinary = {"position", "material_index", "sharp_face", "custom_normal"}
    ordinary |= {UV_MAP, BRUSH_ATTRIBUTE, LINE_ATTRIBUTE}
    found: list[Any] = [b"normals"] if mesh.has_custom_normals else []
    attribute: Any
    for attribute in sorted(mesh.attributes, key=lambda each: each.name.lstrip(".")):
        name = attribute.name
        if name in ("sharp_edge", "uv_seam", ".uv_seam"):
            if (marks := read_array(attribute.data, "value", dtype=np.bool_)).any():
                found += [name.encode(), marks]
        elif name == LIGHTMAP and attribute.data_type == "FLOAT2":
            found.append(read_array(attribute.data, "vector", 2))
        elif name not in ordinary and not name.startswith("."):
            found.append(name.encode())
    return digest(*found) if found else ""
