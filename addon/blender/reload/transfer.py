"""Carries the user's detail from a map's old meshes to its new ones, brush side by brush side."""

from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Bools, Floats, Ints, marked, owners_of, successors
from ...core.formats.map.records import Entity
from ...core.geometry.rotations import transformed
from ...core.geometry.surfaces import Surface
from ...core.level.level import Level
from ...core.level.source import SourceBrushes
from ...core.reload.anchors import anchor_of, pivot_matrix
from ...core.reload.baseline import Baseline, side_ids
from ...core.reload.details import Details, Layer, Triangles, carry
from ...core.reload.diff import ObjectEdits
from ...core.reload.manifest import Anchor, Manifest, ObjectRecord
from ...core.reload.primitives import (
    WIDTH,
    Successors,
    find_again,
    level_primitives,
    link_primitives,
    visible_primitives,
)
from ...core.reload.resampling import resample
from ...core.reload.snapshot import MATERIALS, NORMALS
from ..importer.meshes import MeshData
from ..importer.object_specs import ObjectSpec
from ..rna import read_array
from ..stored import StoredMap
from .layers import (
    SWAPS,
    VERTEX_GROUP,
    LookupTable,
    add_layer,
    corner_elements,
    read_layer,
    uses_table,
    write_layer,
)
from .slots import slot_for
from .user_layers import LayerSetup, is_plain, numbered_materials, swapped_faces

# In the map's stored values: the materials and texts that its orphaned detail names, by number.
_PALETTE = "palette"


class _Donor(NamedTuple):
    details: Details
    owners: Ints  # Each triangle's row of `successors.before`.
    successors: Successors
    is_stale: bool  # It has been out of the level, where the user may have worked on since.


class DetailTransfer:
    """`collect` from each mesh before it goes, `expect` each new one, and then `finish`."""

    def __init__(self, level: Level, manifest: Manifest, stored: StoredMap) -> None:
        self._level, self._orphans, self._stored = level, manifest.orphans, stored
        self._before = np.frombuffer(manifest.primitives).reshape(-1, WIDTH)
        self.table = level_primitives(level)
        kept = stored.values.get(_PALETTE, {})
        self.lookup_table = LookupTable(kept.get(str(n)) for n in range(kept.get("count", 0)))
        self._donors: list[_Donor] = []
        self._setups: dict[Any, LayerSetup] = {}
        self._targets: list[tuple[Any, ObjectSpec]] = []

    def collect(
        self, target: Any, edits: ObjectEdits, spec: ObjectSpec | None, *, stays: bool = False
    ) -> None:
        """From a mesh whose shape is the map's. With no `spec`, the map has dropped its object.

        With `stays`, that object is set aside, and so keeps whatever finds no other face.
        """
        if spec and spec.node.collision:
            return
        old, layers = edits.record, dict(edits.painted)
        if MATERIALS in layers:
            layers[MATERIALS] = numbered_materials(target, layers[MATERIALS], self.lookup_table)
        if spec:
            self._setups[target] = LayerSetup(target, layers)
        has_swaps = bool(edits.swapped_slots)
        if not (layers or has_swaps) or not (spec or old.primitives):
            return
        surface, primitives, successors = self._whereabouts(old, spec)
        if has_swaps:
            heirs = np.frombuffer(spec.record.primitives if spec else b"", "<i4")
            is_leaving = ~np.isin(primitives, successors.links[heirs])
            layers |= swapped_faces(target, edits, is_leaving, self.lookup_table)
        if not layers:
            return
        triangles, corners = _triangles(target.data, surface, np.full(len(surface), -1))
        values = {layer: each[corners] for layer, each in layers.items()}
        is_set = ~np.all([is_plain(*pair).all(axis=1) for pair in values.items()], axis=0)
        is_empty = np.all([np.isnan(each[..., 0]).all(axis=1) for each in values.values()], axis=0)
        owners = primitives[triangles.faces]
        details = Details(
            triangles,
            triangles.points,
            successors.before[owners],
            marked(triangles.faces[is_set], len(surface))[triangles.faces],
            np.full(len(owners), not stays),
            values,
        )
        rows = np.flatnonzero(np.isin(owners, owners[~is_empty]))
        self._donors.append(_Donor(details.take(rows), owners[rows], successors, old.is_aside))

    def has_heirs(self, record: ObjectRecord) -> bool:
        """Whether every brush of a dropped object is still in the map."""
        primitives = np.frombuffer(record.primitives, "<i4")
        return bool(len(primitives) and self._is_continued[primitives].all())

    @property
    def _brushes(self) -> SourceBrushes:
        assert self._level.source.brushes, "Only the faces of brushes have painted attributes."
        return self._level.source.brushes

    @cached_property
    def _successors(self) -> Successors:
        return Successors(self._before, self.table, link_primitives(self._before, self.table))

    @cached_property
    def _is_continued(self) -> Bools:
        links = self._successors.links
        return marked(links[links >= 0], len(self._before))

    def expect(self, target: Any, spec: ObjectSpec) -> None:
        """An object whose mesh has just been filled."""
        if not spec.node.collision:
            self._targets.append((target, spec))

    def finish(self) -> tuple[bytes, int]:
        """Returns the detail that has no face to go to, and on how many faces that is news."""
        pool, earlier = self._pool()
        lives = np.zeros(len(pool) if pool else 0, dtype=np.bool_)
        for target, spec in self._targets:
            if setup := self._setups.get(target):
                setup.add_layers(target)
            if pool:
                lives[self._apply(pool, target, spec)] = True
            if setup:
                setup.restore(target)
        self._stored.values.pop(_PALETTE, None)
        if not pool or not len(rows := np.flatnonzero(~lives & pool.is_set & pool.may_wait)):
            return b"", 0
        faces = pool.triangles.faces[rows[rows < len(pool) - earlier]]
        return self._store(pool.take(rows)), len(np.unique(faces))

    def _pool(self) -> tuple[Details | None, int]:
        """All the detail, on today's sides; and how many of its last rows were orphans already.

        Where two have the same face, the earlier wins.
        """
        donors = sorted(self._donors, key=lambda donor: donor.is_stale)
        if self._orphans:
            orphans = Details.from_bytes(self._orphans)
            donors.append(_Donor(orphans, *find_again(orphans.primitives, self._successors), True))
        parts = [
            carry(d.details, d.owners, d.successors, self._brushes, self.table) for d in donors
        ]
        return Details.join(parts) if parts else None, len(parts[-1]) if self._orphans else 0

    def _apply(self, pool: Details, target: Any, spec: ObjectSpec) -> Ints:
        """Returns the rows of the pool that live on in this mesh."""
        assert isinstance(spec.geometry, MeshData)
        sources, mesh = spec.geometry.mesh.sources, target.data
        assert sources is not None
        rows = np.flatnonzero(np.isin(pool.triangles.sides, sources.sides))
        if not len(rows):
            return rows
        surface = self._in_map(spec.geometry.arrays, anchor_of(spec.record.state))
        triangles, corners = _triangles(mesh, surface, sources.sides)
        layers, lives = resample(pool.take(rows), triangles)
        # Nothing buries a patch, however far its new faces are from its old ones.
        lives |= pool.triangles.sides[rows] >= len(self._brushes.side_textures)
        elements = corner_elements(mesh)
        if SWAPS in layers:
            _assign_swaps(layers, target, spec, triangles.faces, self.lookup_table)
        # Custom normals are relative to the smooth faces and sharp edges, so they come last.
        for layer in sorted(layers, key=lambda each: each == NORMALS):
            is_given = ~np.isnan(layers[layer][..., 0])
            is_given &= triangles.has_edge | (layer.domain != "EDGE")
            values, places = layers[layer][is_given], elements[layer.domain][corners[is_given]]
            if not len(values):
                continue
            if layer == MATERIALS:
                numbers, labels = np.unique(values.astype(np.int64), return_inverse=True)
                slots = [
                    slot_for(target, self.lookup_table.items[n], spec.record.slots) for n in numbers
                ]
                values = np.take(slots, labels).reshape(-1, 1)
            add_layer(target, layer)
            if _has_other_type(mesh, layer):
                lives[:] = False
                continue
            current = read_layer(target, layer, self.lookup_table)
            # Where sides meet at a vertex, one that says something wins.
            order = np.argsort(~is_plain(layer, values), kind="stable")
            current[places[order]] = values[order]
            write_layer(target, layer, current, self.lookup_table)
        mesh.update()
        return rows[lives]

    def _in_map(self, arrays: Baseline, anchor: Anchor) -> Surface:
        surface = arrays.surface()
        vertices = transformed(pivot_matrix(anchor), surface.vertices) / self._level.options.scale
        return replace(surface, vertices=vertices)

    def _whereabouts(
        self, old: ObjectRecord, spec: ObjectSpec | None
    ) -> tuple[Surface, Ints, Successors]:
        """A mesh's faces in the map, the brush of each, and what has become of those brushes."""
        base = Baseline.from_bytes(old.baseline)
        surface = self._in_map(base, old.anchor or anchor_of(old.state))
        if spec is None:
            return surface, np.frombuffer(old.primitives, "<i4").astype(np.int64), self._successors
        assert isinstance(spec.geometry, MeshData)
        new = self._in_map(spec.geometry.arrays, anchor_of(spec.record.state))
        heirs = np.frombuffer(spec.record.primitives, "<i4").astype(np.int64)
        if spec.geometry.arrays.has_shape_of(base):
            return new, heirs, Successors(self.table, self.table, np.arange(len(self.table)))
        if old.primitives:
            return surface, np.frombuffer(old.primitives, "<i4").astype(np.int64), self._successors
        brushes, lines = side_ids(old.sources)
        primitives = np.unique(np.where(brushes < 0, -lines, brushes), return_inverse=True)[1]
        entity = Entity(0, old.state.pairs or ())
        before = visible_primitives(surface.polygons(), primitives, entity)
        after = visible_primitives(new.polygons(), heirs, entity)
        return surface, primitives, Successors(before, after, link_primitives(before, after))

    def _store(self, orphans: Details) -> bytes:
        table = LookupTable()
        for values in (values for layer, values in orphans.layers.items() if uses_table(layer)):
            numbers = values[~np.isnan(values)].astype(np.int64).tolist()
            values[~np.isnan(values)] = [table.number(self.lookup_table.items[n]) for n in numbers]
        # As properties, the materials have a user and may be renamed.
        items = {str(n): item for n, item in enumerate(table.items) if item is not None}
        self._stored.values[_PALETTE] = items | {"count": len(table.items)}
        return orphans.to_bytes()


def _assign_swaps(
    layers: dict[Layer, Floats], target: Any, spec: ObjectSpec, faces: Ints, table: LookupTable
) -> None:
    """A material that stood for a texture in another object goes to the faces that came from it."""
    assert isinstance(spec.geometry, MeshData)
    swaps, slots = layers.pop(SWAPS), spec.geometry.arrays.face_slots[faces]
    textures = np.array([table.number(texture) for texture, _ in spec.record.slots])[slots]
    own = layers.get(MATERIALS, np.full((len(faces), 3, 1), np.nan))
    is_swapped = np.isnan(own) & (swaps[..., 1:] == textures[:, np.newaxis, np.newaxis])
    layers[MATERIALS] = np.where(is_swapped, swaps[..., :1], own)


def _has_other_type(mesh: Any, layer: Layer) -> bool:
    """A brush can come from an object that uses this name for another kind of attribute."""
    found = (
        None
        if layer.data_type == VERTEX_GROUP or layer == NORMALS
        else mesh.attributes.get(layer.name)
    )
    return bool(found and (found.domain, found.data_type) != layer[1:])


def _triangles(mesh: Any, surface: Surface, sides: Ints) -> tuple[Triangles, Ints]:
    """Those that Blender draws of a mesh with this surface, and their (n, 3) corners."""
    corners = read_array(mesh.loop_triangles, "loops", 3, np.int32)
    faces = owners_of(surface.sizes)[corners[:, 0]]
    has_edge = successors(surface.starts)[corners] == np.roll(corners, -1, axis=1)
    return Triangles(
        surface.vertices[surface.corners[corners]], faces, sides[faces], has_edge
    ), corners
