"""Transfers paint from a map's old meshes to its new meshes, one brush side at a time.

Paint is the materials, UVs and attributes that the user has set. Paint is orphaned, and stored for
later reloads, when its faces are no longer in any mesh.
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
from ...core.reload.resampler import resample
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

# The key under which we store the materials and strings that `Manifest.orphans` refers to by
# number.
_STORED_TABLE = "palette"


class Refill(NamedTuple):
    """Tells a reload to replace a mesh with the map's, because the map now has the mesh's shape."""

    matrix: Floats  # The world matrix with which the mesh was written.
    # These mark the faces whose material or UVs are the user's, and were not written.
    keeps_material: Bools | None = None
    keeps_uvs: Bools | None = None
    written_slots: frozenset[int] = (
        frozenset()
    )  # The slots whose material was written as a texture.
    has_modifiers: bool = False  # The map has the result of the modifiers.
    is_evaluated: bool = False  # The masks above are for the faces after the modifiers.
    keeps_copy: bool = False  # Some edit was not written, so a copy goes to Set Aside.


class _Donor(NamedTuple):
    """The `Paint` (materials, UVs and attributes set by the user) collected from one mesh."""

    paint: Paint
    owners: Ints  # Each triangle's row of `successors.before`.
    successors: Successors
    # True for `Paint` from Set Aside or `Manifest.orphans`, which newer edits override.
    is_stale: bool


class PaintTransfer:
    """Call `collect` on each mesh before it is emptied, `expect` on each new one, then `finish`."""

    def __init__(self, level: Level, manifest: Manifest, stored: StoredMap) -> None:
        self._level, self._orphans, self._stored = level, manifest.orphans, stored
        self._before = np.frombuffer(manifest.primitives).reshape(-1, WIDTH)
        self.table = level_primitives(level)
        kept = stored.values.get(_STORED_TABLE, {})
        self.lookup_table = LookupTable(kept.get(str(n)) for n in range(kept.get("count", 0)))
        self._donors: list[_Donor] = []
        self._in_place: list[Paint] = []  # Paint that is on the new brush sides already.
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
        if not (layers or has_swaps) or not (spec or old.primitives):
            return
        surface, primitives, successors = self._locate(old, spec)
        if has_swaps:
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
        self._donors.append(_Donor(paint.take(rows), owners[rows], successors, old.is_aside))

    def collect_in_place(self, target: Object, edits: ObjectEdits, refill: Refill) -> None:
        """Save the paint of a mesh whose present shape the map has, as after Write Back."""
        mesh, brushes = mesh_of(target), self._level.source.brushes
        if not (mesh.polygons and brushes):
            return
        arrays, layers = read_arrays(mesh), self._layers_in_place(target, edits, refill)
        self._setups[target] = LayerSetup(target, layers)
        if not layers:
            return
        surface = arrays.surface()
        vertices = transformed(refill.matrix, surface.vertices) / self._level.options.scale
        triangles, corners = _triangles(mesh, replace(surface, vertices=vertices), surface.sources)
        if np.linalg.det(refill.matrix) < 0:
            has_edge = triangles.has_edge[:, [1, 0, 2]]
            triangles, corners = (
                triangles._replace(points=triangles.points[:, ::-1], has_edge=has_edge),
                corners[:, ::-1],
            )
            layers.pop(NORMALS, None)
        is_patch = read_side_ids(mesh)[0, triangles.faces] < 0
        rows, sides = sides_under(Polygons.uniform(triangles.points), is_patch, brushes)
        faces = np.unique(
            pack_pairs(triangles.faces[rows], sides, len(brushes.lines)), return_inverse=True
        )[1]
        triangles = triangles.take(rows)._replace(faces=faces, sides=sides)
        values = {layer: each[corners[rows]] for layer, each in layers.items()}
        owners = np.where(
            brushes.brush_indices[sides] < 0,
            sides - len(brushes.side_textures) + brushes.count,
            brushes.brush_indices[sides],
        )
        is_set = _has_values(values, triangles.faces)
        self._in_place.append(
            Paint(triangles, triangles.points, self.table[owners], is_set, is_set, values)
        )

    def _layers_in_place(
        self, target: Object, edits: ObjectEdits, refill: Refill
    ) -> dict[Layer, Floats]:
        """Read the layers that the user has set on a mesh, which may have been reshaped."""
        mesh, old = mesh_of(target), edits.record
        arrays, layers = (
            read_arrays(mesh),
            read_corner_layers(target, self.lookup_table, with_normals=False),
        )
        if edits.is_reshaped or refill.is_evaluated or old.has_own_geometry:
            # Compare with the mesh itself, but with the shading that the import gave each side.
            kept = old.kept
            data, sources = (
                (b64decode(kept.baseline), kept.sources)
                if kept
                else (old.baseline * bool(old.sources), old.sources)
            )
            base, faces = (
                Baseline.from_bytes(data) if data else None,
                original_faces(read_side_ids(mesh), sources),
            )
            given = arrays._replace(smooth=np.append(base.smooth if base else [], False)[faces])
            if base and len(base.lightmap_uvs):
                layers.pop(LIGHTMAP_UVS, None)
            if base and len(base.normals):
                given = given._replace(
                    normals=layers.get(NORMALS, given.normals), sharp_edges=layers[SHARP]
                )
            painted = diff_layers(layers, given, range(max(arrays.face_slots) + 1))
        else:
            painted = dict(edits.painted)
        for layer, is_kept in ((MATERIALS, refill.keeps_material), (UVS, refill.keeps_uvs)):
            painted.pop(layer, None)
            if is_kept is not None and is_kept.any() and layer in layers:
                painted[layer] = np.where(
                    is_kept[arrays.corner_faces(), np.newaxis], layers[layer], np.nan
                )
        if MATERIALS in painted:
            painted[MATERIALS] = numbered_materials(target, painted[MATERIALS], self.lookup_table)
        return painted

    def has_successors(self, record: ObjectRecord) -> bool:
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

    def expect(self, target: Object, spec: ObjectSpec) -> None:
        """Register a newly filled mesh, so that `finish` applies the collected edits to it."""
        if not spec.node.collision:
            self._targets.append((target, spec))

    def finish(self) -> tuple[bytes, int]:
        """Apply the collected edits to the new meshes.

        Returns the encoded `Paint` that found no face, and how many faces were newly lost.
        """
        pool, earlier = self._pool()
        lives = np.zeros(len(pool) if pool else 0, dtype=np.bool_)
        for target, spec in self._targets:
            if setup := self._setups.get(target):
                setup.add_layers(target)
            if pool:
                lives[self._apply(pool, target, spec)] = True
            if setup:
                setup.restore(target)
        self._stored.values.pop(_STORED_TABLE, None)
        if not pool or not len(rows := np.flatnonzero(~lives & pool.is_set & pool.may_be_stored)):
            return b"", 0
        faces = pool.triangles.faces[rows[rows < len(pool) - earlier]]
        return self._store(pool.take(rows)), len(np.unique(faces))

    def _pool(self) -> tuple[Paint | None, int]:
        """Move all collected `Paint` onto the new brush sides, and join it.

        Also returns how many rows at the end come from `Manifest.orphans`. Where two rows cover the
        same face, the earlier row wins.
        """
        donors = sorted(self._donors, key=lambda donor: donor.is_stale)
        if self._orphans:
            orphans = Paint.from_bytes(self._orphans)
            donors.append(_Donor(orphans, *find_again(orphans.primitives, self._successors), True))
        parts = [
            carry_paint(d.paint, d.owners, d.successors, self._brushes, self.table) for d in donors
        ]
        parts = [*self._in_place, *parts]
        return Paint.join(parts) if parts else None, len(parts[-1]) if self._orphans else 0

    def _apply(self, pool: Paint, target: Object, spec: ObjectSpec) -> Ints:
        """Apply `pool` to one mesh. Returns the indices of the `pool` triangles that were used."""
        assert isinstance(spec.geometry, MeshData)
        sources, mesh = spec.geometry.mesh.sources, mesh_of(target)
        assert sources is not None
        rows = np.flatnonzero(np.isin(pool.triangles.sides, sources.sides))
        if not len(rows):
            return rows
        surface = self._in_map(spec.geometry.arrays, anchor_of(spec.record.state))
        triangles, corners = _triangles(mesh, surface, sources.sides)
        layers, lives = resample(pool.take(rows), triangles)
        # Brushes never hide a patch, so count its edits as used, however far its faces have moved.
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
                materials = (self.lookup_table.items[n] for n in numbers)
                slots = [slot_for(target, each, spec.record.slots) for each in materials]
                values = np.take(slots, labels).reshape(-1, 1)
            add_layer(target, layer)
            if _has_other_type(mesh, layer):
                lives[:] = False
                continue
            current = read_layer(target, layer, self.lookup_table)
            # Where sides share a vertex or an edge, write non-default values last so that they win.
            order = np.argsort(~is_default(layer, values), kind="stable")
            current[places[order]] = values[order]
            write_layer(target, layer, current, self.lookup_table)
        mesh.update()
        return rows[lives]

    def _in_map(self, arrays: Baseline, anchor: Anchor) -> Surface:
        surface = arrays.surface()
        vertices = transformed(pivot_matrix(anchor), surface.vertices) / self._level.options.scale
        return replace(surface, vertices=vertices)

    def _locate(
        self, old: ObjectRecord, spec: ObjectSpec | None
    ) -> tuple[Surface, Ints, Successors]:
        """Return a mesh's old faces in map space, each face's brush, and their successors."""
        base = Baseline.from_bytes(old.baseline)
        surface = self._in_map(base, old.anchor or anchor_of(old.state))
        if spec is None:
            return surface, np.frombuffer(old.primitives, "<i4").astype(np.int64), self._successors
        assert isinstance(spec.geometry, MeshData)
        new = self._in_map(spec.geometry.arrays, anchor_of(spec.record.state))
        new_rows = np.frombuffer(spec.record.primitives, "<i4").astype(np.int64)
        if spec.geometry.arrays.has_shape_of(base):
            return (new, new_rows, Successors(self.table, self.table, np.arange(len(self.table))))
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
    """Triangulate a surface as Blender does its mesh. Also returns the (n, 3) corner indices."""
    corners = read_array(mesh.loop_triangles, "loops", 3, np.int32)
    faces = owners_of(surface.sizes)[corners[:, 0]]
    has_edge = successors(surface.starts)[corners] == np.roll(corners, -1, axis=1)
    points = surface.vertices[surface.corners[corners]]
    return Triangles(points, faces, sides[faces], has_edge), corners
