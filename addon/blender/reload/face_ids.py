"""Keeps the faces' ids (`map_brush` and `map_line`) current in the meshes that a reload keeps."""

from collections.abc import Iterable, Sequence

import numpy as np
from bpy.types import Mesh, Object

from ...core.arrays import Ints
from ...core.geometry.polygons import Polygons
from ...core.geometry.rotations import transformed
from ...core.identity import LOST_LINE, NO_LINE, SideId
from ...core.level.level import Level
from ...core.reload.baseline import Baseline, anchor_of, pivot_matrix, side_ids
from ...core.reload.conflicts import SHAPE
from ...core.reload.manifest import Manifest, ObjectRecord
from ...core.reload.successors import follow_sides
from ..importer.meshes import id_attributes, read_side_ids
from ..importer.object_specs import ObjectSpec
from ..rna import read_array
from .mesh_layers import mesh_of


def original_faces(current: Ints, sources: str) -> Ints:
    """For each `SideId` in `current`, find an imported face on the same brush side, or -1."""
    given = side_ids(sources)
    if np.array_equal(current, given):
        return np.arange(given.shape[1], dtype=np.int64)
    faces = {tuple(pair): face for face, pair in enumerate(given.T.tolist())}
    return np.array([faces.get(tuple(pair), -1) for pair in current.T.tolist()], dtype=np.int64)


def renumber_faces(mesh: Mesh, before: str, after: str) -> None:
    """Update the ids of a mesh's own faces.

    `before` and `after` are the old and new `ObjectRecord.sources`, and must list the same faces.
    """
    faces = original_faces(read_side_ids(mesh), before)
    _write_ids(mesh, np.flatnonzero(faces >= 0), side_ids(after)[:, faces[faces >= 0]])


def _write_ids(mesh: Mesh, faces: Ints, ids: Ints) -> None:
    for layer, numbers in zip(id_attributes(mesh), ids, strict=False):
        current = read_array(layer.data, "value", dtype=np.int32)
        current[faces] = numbers
        layer.data.foreach_set("value", current)
    mesh.update_tag()


class BorrowedFaces:
    """Finds new ids for the faces that Join, Separate or Duplicate has put into other meshes.

    Create it before the reload changes anything, and call `renumber` at the end.
    """

    def __init__(
        self,
        level: Level,
        manifest: Manifest,
        kept: Sequence[tuple[ObjectSpec, ObjectRecord]],
        objects: dict[int, Object],
        others: Iterable[Object],
    ) -> None:
        """`objects` are the imported objects by record number. `others` are the user's."""
        self._level, self._specs = level, {old.number: spec for spec, old in kept}
        self._scale = manifest.options.get("scale", level.options.scale)
        current = [r for r in manifest.records if r.sources and SHAPE not in r.conflict_base]
        owned = [(objects[r.number], r.sources) for r in current if r.number in objects]
        seen = {target.data for target in objects.values()}
        borrowed: dict[Mesh, tuple[Ints, Ints]] = {}
        for target, sources in (*owned, *((each, "") for each in others if each.data not in seen)):
            mesh = target.data
            # Base64 has 32 characters for every three faces.
            if (
                isinstance(mesh, Mesh)
                and not mesh.library
                and len(mesh.polygons) != len(sources) * 3 // 32
            ):
                ids = read_side_ids(mesh)
                faces = np.flatnonzero((original_faces(ids, sources) < 0) & (ids[1] != NO_LINE))
                borrowed |= {mesh: (faces, ids[:, faces])} if len(faces) else {}
        wanted = {SideId(*pair) for _, ids in borrowed.values() for pair in ids.T.tolist()}
        new_ids: dict[SideId, SideId] = {}
        for record in (
            each for each in current if wanted and each.has_brushes and not each.is_aside
        ):
            old_ids = list(map(SideId, *side_ids(record.sources).tolist()))
            if not wanted.isdisjoint(old_ids):
                new_ids = dict(zip(old_ids, self._new_ids(record), strict=True)) | new_ids
        lost = SideId(0, LOST_LINE)
        self._updates = {
            mesh: (
                faces,
                np.transpose([new_ids.get(pair, lost) for pair in map(SideId, *ids.tolist())]),
            )
            for mesh, (faces, ids) in borrowed.items()
        }

    def renumber(self, refilled: Iterable[Object], objects: Iterable[Object]) -> None:
        """Write the new ids to the meshes of `objects`, except those that the reload has refilled."""
        meshes = (
            {each.data for each in objects} - set(map(mesh_of, refilled)) if self._updates else ()
        )
        for mesh in (each for each in self._updates if each in meshes):
            _write_ids(mesh, *self._updates[mesh])

    def _new_ids(self, old: ObjectRecord) -> list[SideId]:
        """Return the present id of each face that an object had at the last import."""
        spec, brushes, ids = (
            self._specs.get(old.number),
            self._level.source.brushes,
            side_ids(old.sources),
        )
        if spec and spec.record.state.shape == old.state.shape:
            return list(map(SideId, *side_ids(spec.record.sources).tolist()))
        sides = np.full(ids.shape[1], -1)
        if brushes and old.baseline:
            faces = Baseline.from_bytes(old.baseline).surface().polygons()
            corners = transformed(pivot_matrix(old.anchor or anchor_of(old.state)), faces.corners)
            sides = follow_sides(Polygons(corners / self._scale, faces.starts), ids, brushes)
            ids = brushes.ids_of(sides.clip(min=0)) if (sides >= 0).any() else ids
        return list(map(SideId, *np.where(sides >= 0, ids, [[0], [LOST_LINE]]).tolist()))
