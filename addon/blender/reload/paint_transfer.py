"""Transfers paint from a map's old meshes to its new meshes, one brush side at a time.

Paint means the materials, UVs and attributes that the user has set. Paint whose faces are buried or
deleted is stored in `Manifest.orphans`, in case a later reload brings the faces back. A compiled
level has no brushes to follow, so its paint stays in place, on whichever faces are there now.
"""

from base64 import b64decode
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from bpy.types import Mesh, Object

from ...core.arrays import Bools, Floats, Ints, marked, owners_of, pack_pairs, successors
from ...core.formats.map.records import Entity
from ...core.geometry.polygons import Polygons
from ...core.geometry.rotations import transformed
from ...core.geometry.surfaces import Surface
from ...core.level.level import Level
from ...core.level.source import SourceBrushes
from ...core.reload.baseline import Baseline, anchor_of, pivot_matrix, side_ids
from ...core.reload.diff import ObjectEdits, diff_layers
from ...core.reload.manifest import Anchor, Manifest, ObjectRecord
from ...core.reload.paint import Layer, Paint, Triangles, carry_paint
from ...core.reload.resampler import on_faces_under, resample
from ...core.reload.snapshot import LIGHTMAP_UVS, MATERIALS, NORMALS, SHARP, UVS
from ...core.reload.successors import (
    WIDTH,
    Successors,
    find_again,
    level_primitives,
    link_primitives,
    sides_under,
    visible_primitives,
)
from ..importer.meshes import MeshData, read_arrays, read_side_ids
from ..importer.object_specs import ObjectSpec
from ..rna import read_array
from ..stored import StoredMap
from .face_ids import original_faces
from .mesh_layers import (
    SWAPS,
    VERTEX_GROUP,
    LayerSetup,
    LookupTable,
    add_layer,
    corner_elements,
    is_default,
    mesh_of,
    numbered_materials,
    read_corner_layers,
    read_layer,
    swapped_faces,
    uses_table,
    write_layer,
)
from .slots import slot_for

# The key in `StoredMap.values` of the materials and strings that `Manifest.orphans` refers to.
_STORED_TABLE = "palette"


class Refill(NamedTuple):
    """Tells a reload to rebuild a mesh from the map, after the mesh has been written there."""

    matrix: Floats  # The world matrix with which the mesh was written.
    # Per-face masks of the materials and UVs that could not be written, and so stay on the mesh.
    keeps_material: Bools | None = None
    keeps_uvs: Bools | None = None
    # The indices of the slots whose materials were written as textures.
    written_slots: frozenset[int] = frozenset()
    has_modifiers: bool = False  # True if the mesh was written with its modifiers applied.
    is_evaluated: bool = False  # True if the masks index the faces after the modifiers.
    keeps_copy: bool = False  # True to copy the object to Set Aside, as an edit was not written.


class _Donor(NamedTuple):
    """The `Paint` (materials, UVs and attributes set by the user) collected from one mesh."""

    paint: Paint
    owners: Ints  # Each triangle's brush or patch, as a row index into `successors.before`.
    successors: Successors
    # True for `Paint` from Set Aside or `Manifest.orphans`, which newer edits override.
    is_stale: bool
    successor: Object | None = None  # If set, the only object that may take the paint.


class PaintTransfer:
    """Keeps the user's materials, UVs and attributes while a reload rebuilds the meshes.

    Call `collect` before emptying each mesh, `expect` after filling it, and `finish` at the end.
    """

    def __init__(self, level: Level, manifest: Manifest, stored: StoredMap) -> None:
        self._level, self._orphans, self._stored = level, manifest.orphans, stored
        self._before = np.frombuffer(manifest.primitives).reshape(-1, WIDTH)
        self.table = level_primitives(level)
        # Whether the level was compiled at the last load, and whether it is now.
        self._compiled = [len(each) == 1 and not each.any() for each in (self._before, self.table)]
        kept = stored.values.get(_STORED_TABLE, {})
        self.lookup_table = LookupTable(kept.get(str(n)) for n in range(kept.get("count", 0)))
        self._donors: list[_Donor] = []
        self._in_place: list[Paint] = []  # From `collect_in_place`, so it needs no moving.
        self._setups: dict[Object, LayerSetup] = {}
        self._targets: list[tuple[Object, ObjectSpec]] = []

    def collect(
        self, target: Object, edits: ObjectEdits, spec: ObjectSpec | None, *, stays: bool = False
    ) -> None:
        """Save the materials, UVs and attributes that the user has set on a mesh.

        The mesh must still have its imported shape. `spec` is None if the map no longer has the
        object. `stays` means that the object goes to Set Aside, so values that find no new face
        remain on it and need not be stored.
        """
        if spec and spec.node.collision:
            return
        old, layers = edits.record, dict(edits.painted)
        if MATERIALS in layers:
            layers[MATERIALS] = numbered_materials(target, layers[MATERIALS], self.lookup_table)
        if spec:
            self._setups[target] = LayerSetup(target, layers)
        has_swaps = bool(edits.swapped_slots)
        if not (layers or has_swaps) or not (spec or old.primitives or any(self._compiled)):
            return
        surface, primitives, successors = self._locate(old, spec)
        if has_swaps and not any(self._compiled):
            new_rows = np.frombuffer(spec.record.primitives if spec else b"", "<i4")
            is_leaving = ~np.isin(primitives, successors.links[new_rows])
            layers |= swapped_faces(target, edits, is_leaving, self.lookup_table)
        if not layers:
            return
        triangles, corners = _triangles(mesh_of(target), surface, np.full(len(surface), -1))
        values = {layer: each[corners] for layer, each in layers.items()}
        is_empty = np.all([np.isnan(each[..., 0]).all(axis=1) for each in values.values()], axis=0)
        owners = primitives[triangles.faces]
        paint = Paint(
            triangles,
            triangles.points,
            successors.before[owners],
            _has_values(values, triangles.faces),
            np.full(len(owners), not stays),
            values,
        )
        rows = np.flatnonzero(np.isin(owners, owners[~is_empty]))
        self._donors.append(
            _Donor(
                paint.take(rows),
                owners[rows],
                successors,
                old.is_aside,
                target if spec and all(self._compiled) else None,
            )
        )

    def collect_in_place(self, target: Object, edits: ObjectEdits, refill: Refill) -> None:
        """Save the user's materials, UVs and attributes from a mesh that has just been written.

        The map already has the mesh's shape, so each face is matched to the brush side under it.
        """
        mesh, brushes = mesh_of(target), self._level.source.brushes
        if not (mesh.polygons and brushes):
            return
        layers = self._layers_in_place(target, edits, refill)
        self._setups[target] = LayerSetup(target, layers)
        if not layers:
            return
        if np.linalg.det(refill.matrix) < 0:
            layers.pop(NORMALS, None)  # Custom normals would be wrong on a mirrored mesh.
        triangles, corners = _triangles_in_map(mesh, refill.matrix, self._level.options.scale)
        is_patch = read_side_ids(mesh)[0, triangles.faces] < 0
        rows, sides = sides_under(Polygons.uniform(triangles.points), is_patch, brushes)
        # A face that lies on several brush sides counts as a separate face on each side.
        face_sides = pack_pairs(triangles.faces[rows], sides, len(brushes.lines))
        faces = np.unique(face_sides, return_inverse=True)[1]
        triangles = triangles.take(rows)._replace(faces=faces, sides=sides)
        values = {layer: each[corners[rows]] for layer, each in layers.items()}
        primitives = self.table[_primitives_of(sides, brushes)]
        is_set = _has_values(values, faces)
        paint = Paint(triangles, triangles.points, primitives, is_set, is_set, values)
        self._in_place.append(paint)

    def _layers_in_place(
        self, target: Object, edits: ObjectEdits, refill: Refill
    ) -> dict[Layer, Floats]:
        """Read the layers that the user has set on a mesh, minus what was written to the map."""
        mesh = mesh_of(target)
        layers = read_corner_layers(target, self.lookup_table, with_normals=False)
        if edits.is_reshaped or refill.is_evaluated or edits.record.has_own_geometry:
            painted = _painted_on_reshaped(mesh, layers, edits.record)
        else:
            painted = dict(edits.painted)
        for layer, is_kept in ((MATERIALS, refill.keeps_material), (UVS, refill.keeps_uvs)):
            painted.pop(layer, None)
            if is_kept is not None and is_kept.any() and layer in layers:
                is_corner_kept = is_kept[corner_elements(mesh)["FACE"], np.newaxis]
                painted[layer] = np.where(is_corner_kept, layers[layer], np.nan)
        if MATERIALS in painted:
            painted[MATERIALS] = numbered_materials(target, painted[MATERIALS], self.lookup_table)
        return painted

    def has_successors(self, record: ObjectRecord) -> bool:
        """Whether all the brushes of a removed object are still in the map, in other objects."""
        primitives = np.frombuffer(record.primitives, "<i4")
        return bool(len(primitives) and self._is_continued[primitives].all())

    @cached_property
    def _successors(self) -> Successors:
        return Successors(self._before, self.table, link_primitives(self._before, self.table))

    @cached_property
    def _is_continued(self) -> Bools:
        links = self._successors.links
        return marked(links[links >= 0], len(self._before))

    def expect(self, target: Object, spec: ObjectSpec) -> None:
        """Register a newly filled mesh, so that `finish` applies the collected edits to it."""
        if not spec.node.collision:
            self._targets.append((target, spec))

    def finish(self) -> tuple[bytes, int]:
        """Apply the collected edits to the new meshes.

        Returns the encoded edits that fit no new face, and how many edited faces this reload lost.
        """
        pool, earlier = self._pool()
        is_used = np.zeros(len(pool) if pool else 0, dtype=np.bool_)
        for target, spec in self._targets:
            if setup := self._setups.get(target):
                setup.add_layers(target)
            if pool:
                is_used[self._apply(pool, target, spec)] = True
            if setup:
                setup.restore(target)
        self._stored.values.pop(_STORED_TABLE, None)
        if not pool:
            return b"", 0
        rows = np.flatnonzero(~is_used & pool.is_set & pool.may_be_stored)
        if not len(rows):
            return b"", 0
        faces = pool.triangles.faces[rows[rows < len(pool) - earlier]]
        return self._store(pool.take(rows)), len(np.unique(faces))

    def _pool(self) -> tuple[Paint | None, int]:
        """Move all the collected edits onto the new brush sides, and join them into one `Paint`.

        Also returns how many rows at the end come from `Manifest.orphans`. Where two rows cover the
        same face, the earlier row wins.
        """
        donors = sorted(self._donors, key=lambda donor: donor.is_stale)
        if self._orphans:
            orphans = Paint.from_bytes(self._orphans)
            donors.append(_Donor(orphans, *find_again(orphans.primitives, self._successors), True))
        parts = [*self._in_place, *map(self._carried, donors)]
        if not parts:
            return None, 0
        return Paint.join(parts), len(parts[-1]) if self._orphans else 0

    def _carried(self, donor: _Donor) -> Paint:
        """Move paint onto the sides that it belongs to now."""
        paint, brushes = donor.paint, self._level.source.brushes
        has_brush = paint.primitives.any(axis=1) & bool(brushes)
        own, loose = np.flatnonzero(has_brush), np.flatnonzero(~has_brush)
        parts = [self._in_its_place(paint.take(loose), donor.successor)] if len(loose) else []
        if brushes and len(own):
            parts.append(
                carry_paint(
                    paint.take(own), donor.owners[own], donor.successors, brushes, self.table
                )
            )
        return Paint.join(parts or [paint])

    def _in_its_place(self, paint: Paint, successor: Object | None) -> Paint:
        parts = [
            self._new_triangles(target, spec)[0]
            for target, spec in self._targets
            if successor in (target, None)
        ]
        none = paint.triangles.take(np.empty(0, np.int64))
        return on_faces_under(
            paint, Triangles(*map(np.concatenate, zip(none, *parts, strict=True)))
        )

    def _new_triangles(self, target: Object, spec: ObjectSpec) -> tuple[Triangles, Ints]:
        assert isinstance(spec.geometry, MeshData)
        assert spec.geometry.mesh.sources is not None
        surface = self._in_map(spec.geometry.arrays, anchor_of(spec.record.state))
        return _triangles(mesh_of(target), surface, spec.geometry.mesh.sources.sides)

    def _apply(self, pool: Paint, target: Object, spec: ObjectSpec) -> Ints:
        """Apply `pool` to one mesh. Returns the indices of the `pool` triangles that were used."""
        assert isinstance(spec.geometry, MeshData)
        sources, mesh = spec.geometry.mesh.sources, mesh_of(target)
        assert sources is not None
        rows = np.flatnonzero(np.isin(pool.triangles.sides, sources.sides))
        if not len(rows):
            return rows
        triangles, corners = self._new_triangles(target, spec)
        layers, is_used = resample(pool.take(rows), triangles)
        if brushes := self._level.source.brushes:
            # A patch is never buried, so its edits never need storing, however far it has moved.
            is_used |= pool.triangles.sides[rows] >= len(brushes.side_textures)
        elements = corner_elements(mesh)
        if SWAPS in layers:
            _assign_swaps(layers, target, spec, triangles.faces, self.lookup_table)
        # Write custom normals last: Blender encodes them relative to smooth faces and sharp edges.
        for layer in sorted(layers, key=lambda each: each == NORMALS):
            is_given = ~np.isnan(layers[layer][..., 0])
            is_given &= triangles.has_edge | (layer.domain != "EDGE")
            values, places = layers[layer][is_given], elements[layer.domain][corners[is_given]]
            if not len(values):
                continue
            if layer == MATERIALS:
                numbers, labels = np.unique(values.astype(np.int64), return_inverse=True)
                materials = (self.lookup_table.items[n] for n in numbers)
                slots = [slot_for(target, each, spec.record.slots) for each in materials]
                values = np.take(slots, labels).reshape(-1, 1)
            add_layer(target, layer)
            if _has_other_type(mesh, layer):
                is_used[:] = False
                continue
            current = read_layer(target, layer, self.lookup_table)
            # Where sides share a vertex or an edge, write non-default values last so that they win.
            order = np.argsort(~is_default(layer, values), kind="stable")
            current[places[order]] = values[order]
            write_layer(target, layer, current, self.lookup_table)
        mesh.update()
        return rows[is_used]

    def _in_map(self, arrays: Baseline, anchor: Anchor) -> Surface:
        surface = arrays.surface()
        vertices = transformed(pivot_matrix(anchor), surface.vertices) / self._level.options.scale
        return replace(surface, vertices=vertices)

    def _locate(
        self, old: ObjectRecord, spec: ObjectSpec | None
    ) -> tuple[Surface, Ints, Successors]:
        """Return a mesh's old faces in map space, each face's brush, and the old-to-new matches."""
        base = Baseline.from_bytes(old.baseline)
        surface = self._in_map(base, old.anchor or anchor_of(old.state))
        if any(self._compiled):
            # The faces of a door go with it if it has only moved.
            if spec and np.allclose(
                spec.record.state.box, old.state.box, atol=1e-3 * self._level.options.scale
            ):
                surface = self._in_map(base, anchor_of(spec.record.state))
            unknown = np.zeros((1, WIDTH))
            return (
                surface,
                0 * surface.sources,
                Successors(unknown, self.table, np.empty(0, np.int64)),
            )
        if spec is None:
            return surface, np.frombuffer(old.primitives, "<i4").astype(np.int64), self._successors
        assert isinstance(spec.geometry, MeshData)
        new = self._in_map(spec.geometry.arrays, anchor_of(spec.record.state))
        new_rows = np.frombuffer(spec.record.primitives, "<i4").astype(np.int64)
        if spec.geometry.arrays.has_shape_of(base):
            return new, new_rows, Successors(self.table, self.table, np.arange(len(self.table)))
        if old.primitives:
            return surface, np.frombuffer(old.primitives, "<i4").astype(np.int64), self._successors
        brushes, lines = side_ids(old.sources)
        primitives = np.unique(np.where(brushes < 0, -lines, brushes), return_inverse=True)[1]
        entity = Entity(0, old.state.pairs or ())
        before = visible_primitives(surface.polygons(), primitives, entity)
        after = visible_primitives(new.polygons(), new_rows, entity)
        return surface, primitives, Successors(before, after, link_primitives(before, after))

    def _store(self, orphans: Paint) -> bytes:
        table = LookupTable()
        for values in (values for layer, values in orphans.layers.items() if uses_table(layer)):
            numbers = values[~np.isnan(values)].astype(np.int64).tolist()
            values[~np.isnan(values)] = [table.number(self.lookup_table.items[n]) for n in numbers]
        # Store the materials as ID pointers, so that they keep a user and survive renaming.
        items = {str(n): item for n, item in enumerate(table.items) if item is not None}
        self._stored.values[_STORED_TABLE] = items | {"count": len(table.items)}
        return orphans.to_bytes()


def _painted_on_reshaped(
    mesh: Mesh, layers: dict[Layer, Floats], record: ObjectRecord
) -> dict[Layer, Floats]:
    """Find the user's values in `layers`, for a mesh whose corners no longer match the import's."""
    data, sources = record.baseline, record.sources
    if record.kept:
        data, sources = b64decode(record.kept.baseline), record.kept.sources
    elif not sources:
        data = b""  # Without face ids, no face can be traced to the imported mesh.
    imported = Baseline.from_bytes(data) if data else None
    # The reference is the mesh itself, with each face's smooth shading as imported, or else flat.
    smooth = np.append(imported.smooth if imported else [], False)
    faces = original_faces(read_side_ids(mesh), sources)
    reference = read_arrays(mesh)._replace(smooth=smooth[faces])
    if imported and len(imported.lightmap_uvs):
        layers = {layer: values for layer, values in layers.items() if layer != LIGHTMAP_UVS}
    if imported and len(imported.normals):
        normals = layers.get(NORMALS, reference.normals)
        reference = reference._replace(normals=normals, sharp_edges=layers[SHARP])
    return diff_layers(layers, reference, range(max(reference.face_slots) + 1))


def _primitives_of(sides: Ints, brushes: SourceBrushes) -> Ints:
    """Return the index of each side's brush or patch. Patches are numbered after the brushes."""
    indices = brushes.brush_indices[sides]
    return np.where(indices < 0, sides - len(brushes.side_textures) + brushes.count, indices)


def _has_values(layers: dict[Layer, Floats], faces: Ints) -> Bools:
    """Mark the triangles of each face on which some layer has a value other than its default."""
    is_set = ~np.all([is_default(*pair).all(axis=1) for pair in layers.items()], axis=0)
    return np.isin(faces, faces[is_set])


def _assign_swaps(
    layers: dict[Layer, Floats], target: Object, spec: ObjectSpec, faces: Ints, table: LookupTable
) -> None:
    """Turn the user's replacements of slot materials (`SWAPS`) into per-face materials.

    A face that moves to another object keeps the replacement, unless its texture has changed.
    """
    assert isinstance(spec.geometry, MeshData)
    swaps, slots = layers.pop(SWAPS), spec.geometry.arrays.face_slots[faces]
    textures = np.array([table.number(texture) for texture, _ in spec.record.slots])[slots]
    own = layers.get(MATERIALS, np.full((len(faces), 3, 1), np.nan))
    is_swapped = np.isnan(own) & (swaps[..., 1:] == textures[:, np.newaxis, np.newaxis])
    layers[MATERIALS] = np.where(is_swapped, swaps[..., :1], own)


def _has_other_type(mesh: Mesh, layer: Layer) -> bool:
    """Whether a mesh already uses a layer's name for an attribute of another type or domain."""
    is_attribute = layer.data_type != VERTEX_GROUP and layer != NORMALS
    found = mesh.attributes.get(layer.name) if is_attribute else None
    return bool(found and (found.domain, found.data_type) != layer[1:])


def _triangles(mesh: Mesh, surface: Surface, sides: Ints) -> tuple[Triangles, Ints]:
    """Split `surface` into the same triangles as `mesh`. Also returns (n, 3) corner indices."""
    corners = read_array(mesh.loop_triangles, "loops", 3, np.int32)
    faces = owners_of(surface.sizes)[corners[:, 0]]
    has_edge = successors(surface.starts)[corners] == np.roll(corners, -1, axis=1)
    points = surface.vertices[surface.corners[corners]]
    return Triangles(points, faces, sides[faces], has_edge), corners


def _triangles_in_map(mesh: Mesh, matrix: Floats, scale: float) -> tuple[Triangles, Ints]:
    """Call `_triangles` on a mesh in map space. Reverses the winding if `matrix` mirrors."""
    surface = read_arrays(mesh).surface()
    surface = replace(surface, vertices=transformed(matrix, surface.vertices) / scale)
    triangles, corners = _triangles(mesh, surface, surface.sources)
    if np.linalg.det(matrix) < 0:
        has_edge = triangles.has_edge[:, [1, 0, 2]]
        triangles = triangles._replace(points=triangles.points[:, ::-1], has_edge=has_edge)
        corners = corners[:, ::-1]
    return triangles, corners
