"""Works out the brushes that an edited mesh shows, from the pieces that `diff_faces` finds.

There are three ways, and each keeps as much of the map's text as it can:

- If all the faces of a side lie in one new plane, the side takes that plane.
- A closed mesh that comes from one brush is cut into convex brushes.
- Where faces were added to an open or united mesh, as by a Boolean, the old and the new faces
  together enclose the volume that was removed or added. That is carved out, or filled.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, connected_sets, lengths, owners_of, unit
from ..formats.map.formatter import shortest
from ..formats.models.records import uvs_of
from ..geometry.cells import PARALLEL, ConvexCell, box_planes, merged_cells, partition
from ..geometry.corners import MAX_COORDINATE
from ..geometry.rotations import transformed
from ..geometry.surfaces import Surface, fan_triangles, signed_volume, weld, winding_numbers
from ..level.brushes.whole import patch_grid
from ..reload.face_diff import FaceChanges, ImportedFaces, Piece, PieceKind
from .face_textures import EditedMesh, FaceTextures
from .mesh_brushes import (
    MAX_SIDES,
    MAX_TRIANGLES,
    TriangleMesh,
    filling_cells,
    has_thickness,
    on_grid,
)
from .primitives import MIN_THICKNESS, BrushEdit, BrushSides, Primitives, SideEdit
from .side_numbers import is_whole, normal_of, plane_points

# The union welds corners, so its faces can be this far off their brushes' planes, in map units.
_WELDED = 0.03
# Carving takes time in the square of the number of triangles, so it is limited to this many.
_MAX_CARVING = 3000
# A winding number that is further than this from a whole number shows a hole in the faces.
_MAX_LEAKAGE = 0.1

BENT = "has bent sides, which stay as they were"
DRAGGED = "has sides that were bent by moving their neighbours, which stay flat"
NO_VOLUME = "has a brush with no volume, or one that cuts through itself, which stays as it was"
UNCLEAR = "has edited faces that enclose no volume, so their brushes stay as they were"
BENT_PATCH = "has a reshaped patch, which stays as it was"
DIVIDED = "has divided or dissolved faces, which a map cannot hold"
STRAY = "has loose faces from the map's brushes, which are not written"


class BuriedBrushes(NamedTuple):
    """The brushes of an imported object that have no face in its mesh."""

    solid: Sequence[int] = ()  # Those that are inside other brushes, and are carved with them.
    tools: Sequence[int] = ()  # Those that are not drawn, such as clip brushes.


class Reshaping(NamedTuple):
    brushes: list[BrushEdit]
    new_faces: Ints  # The faces that come from no brush, and are to be written as a new mesh.
    refusals: list[str]  # A message for each kind of edit that cannot be written.
    was_carved: bool  # True if faces were added to a mesh that does not show its brushes whole.


class Reshaper:
    def __init__(
        self,
        primitives: Primitives,
        imported: ImportedFaces,
        mesh: EditedMesh,
        changes: FaceChanges,
        textures: FaceTextures,
        tolerance: float,
    ) -> None:
        self._primitives, self._imported, self._mesh = primitives, imported, mesh
        self._changes, self._textures, self._tolerance = changes, textures, tolerance
        self._imported_brushes = primitives.of_side[imported.surface.sources]
        # A face without area, as in a collapsed control grid, must count for something too.
        self._imported_areas = imported.surface.polygons().areas() + 1e-3
        self._refusals: list[str] = []
        self._was_carved = False
        # These two describe the piece that is being worked on: the mesh with the piece's move
        # undone, and the sides of each of the piece's brushes that has changed.
        self._unmoved = mesh
        self._parts: dict[int, list[BrushSides]] = {}

    def run(
        self, own: int, buried: Mapping[int, BuriedBrushes], cutters: Sequence[TriangleMesh] = ()
    ) -> Reshaping:
        """`own` is as for `diff_faces`. `cutters` are closed meshes to carve out of all brushes."""
        edits, new_faces = [], [np.empty(0, np.int64)]
        for piece in self._changes.pieces:
            if piece.kind is PieceKind.NEW:
                new_faces.append(piece.faces)
            elif piece.kind is PieceKind.STRAY:
                self._refusals.append(STRAY)
            else:
                edits += self._edits_of(piece, own, buried, cutters)
        # If every piece has moved or was cut into solids, the buried brushes still stay.
        taken = {edit.primitive for edit in edits}
        if own in self._changes.moves:
            left = (each for each in (*buried[own].solid, *buried[own].tools) if each not in taken)
            edits += [BrushEdit(each, self._changes.moves[own]) for each in left]
        refusals = list(dict.fromkeys(self._refusals))
        return Reshaping(edits, np.concatenate(new_faces), refusals, self._was_carved)

    def _edits_of(
        self,
        piece: Piece,
        own: int,
        buried: Mapping[int, BuriedBrushes],
        cutters: Sequence[TriangleMesh],
    ) -> list[BrushEdit]:
        back, sides = np.asarray(np.linalg.inv(piece.move)), self._mesh.surface.sources[piece.faces]
        mesh = self._mesh.transformed(back)
        vertices = on_grid(mesh.surface.vertices, self._tolerance)
        self._unmoved, self._parts = (
            mesh._replace(surface=replace(mesh.surface, vertices=vertices)),
            {},
        )
        self._textures.compare(self._unmoved, piece.faces)
        brushes = np.unique(self._primitives.of_side[sides[sides >= 0]]).tolist()
        carried = self._carried(piece, brushes, own, buried)
        control_points = {}
        if piece.kind is PieceKind.SOLID:
            brushes = self._fill_solid(piece.faces, brushes)
        else:
            is_own = own in self._changes.moves and piece.move is self._changes.moves[own]
            self._reshape(piece.faces, brushes, carried.solid, own if is_own else -1)
            control_points = self._reshape_patches(piece.faces)
        for cutter in cutters:
            cutter = cutter._replace(
                corners=on_grid(transformed(back, cutter.corners), self._tolerance)
            )
            walls = cutter.flipped() if signed_volume(cutter.corners) > 0 else cutter
            self._carve([*brushes, *carried.solid], walls, walls.corners)

        reshaped = {*self._parts, *control_points}
        self._retexture(piece.faces, brushes)
        # An edited face stands for all the imported faces of its side.
        twins = self._changes.face_twins[piece.faces]
        is_shown = np.isin(self._imported.surface.sources, sides[twins < 0])
        is_shown[twins[twins >= 0]] = True
        shown = np.bincount(self._imported_brushes, self._imported_areas * is_shown)
        shown = shown / np.bincount(self._imported_brushes, self._imported_areas).clip(min=1e-12)
        fractions = {each: shown[each] for each in brushes if each not in reshaped}
        return [
            BrushEdit(
                brush,
                piece.move,
                self._parts.get(brush),
                brush in reshaped,
                control_points.get(brush),
                round(float(fractions.get(brush, 1)), 9),
            )
            for brush in dict.fromkeys([*brushes, *self._parts, *carried.solid, *carried.tools])
        ]

    def _carried(
        self, piece: Piece, brushes: list[int], own: int, buried: Mapping[int, BuriedBrushes]
    ) -> BuriedBrushes:
        """List the buried brushes of each imported object that a piece is, or is a whole copy of."""
        solid, tools = list[int](), list[int]()
        for number, move in self._changes.moves.items():
            shown = self._imported_brushes[self._imported.objects == number]
            is_original = number == own and piece.move is move and piece.kind is PieceKind.BRUSHES
            if is_original or np.isin(shown, brushes).all():
                solid += buried[number].solid
                tools += buried[number].tools
        return BuriedBrushes(solid, tools)

    def _fill_solid(self, faces: Ints, brushes: list[int]) -> list[int]:
        """Replace brushes by those that fill a closed mesh. Returns the brushes that remain."""
        mesh = self._unmoved.triangles_of(faces)
        mesh = mesh.welded(np.zeros(len(mesh.faces), np.int64))
        is_usable = (
            len(mesh.faces) <= MAX_TRIANGLES and (np.abs(mesh.corners) < MAX_COORDINATE).all()
        )
        if brushes[-1] >= self._primitives.brush_count:
            self._refusals.append(BENT_PATCH)
            return brushes
        if is_usable and has_thickness(mesh):
            mesh = mesh if signed_volume(mesh.corners) > 0 else mesh.flipped()
            cells, is_exact = filling_cells(mesh)
            if is_exact and max(cell.thickness for cell in cells) >= self._thinnest(brushes[0]):
                known = [side for brush in brushes for side in self._primitives.sides_of(brush)]
                self._parts[brushes[0]] = [self._sides_of(cell, known, mesh) for cell in cells]
                if [
                    {side.side for side in part if side.points is None}
                    for part in self._parts[brushes[0]]
                ] == [{side.side for side in known}] and len(cells[0].planes) == len(known):
                    del self._parts[brushes[0]]
                    self._note_divided()
                return brushes[:1]
        self._refusals.append(NO_VOLUME)
        return brushes

    def _note_divided(self) -> None:
        if not self._mesh.has_whole_brushes:
            self._refusals.append(DIVIDED)

    def _thinnest(self, brush: int) -> float:
        """Return how thin an edit may make a brush. One that is very thin already may stay so."""
        cell = self._primitives.cell_of(self._primitives.sides_of(brush))
        return min(MIN_THICKNESS, 0.99 * cell.thickness if cell else MIN_THICKNESS)

    def _reshape(self, faces: Ints, brushes: list[int], buried: Sequence[int], own: int) -> None:
        """Change the brushes of a piece to follow its edited faces, one region at a time."""
        surface, imported, twins = self._unmoved.surface, self._imported, self._changes.face_twins
        side_count = self._primitives.side_count
        changed = faces[(twins[faces] < 0) & (surface.sources[faces] < side_count)]
        if not len(changed):
            return
        # A brush with no face left may have been carved away only in part, so its faces count too.
        present = self._primitives.of_side[surface.sources[surface.sources >= 0]]
        is_gone = (imported.objects == own) & ~np.isin(self._imported_brushes, present)
        is_missing = np.isin(self._imported_brushes, brushes) | is_gone
        is_missing &= imported.surface.sources < side_count
        is_missing[twins[faces][twins[faces] >= 0]] = False
        missing = np.flatnonzero(is_missing)

        planes: dict[int, Floats | None] = {}  # The new plane of each side that is still flat.
        resculpted = []
        for new, old in _regions(surface.take(changed), imported.surface.take(missing)):
            new, old = changed[new], missing[old]
            sides = np.unique(surface.sources[new]).tolist()
            flat = {side: found for side in sides for found in self._flat_side(side, faces)}
            if len(flat) < len(sides) and (sides[0] < 0 or len(new) != (~is_gone[old]).sum()):
                resculpted.append((new, old))
                continue
            is_in_place = len(flat) == len(sides) and all(each is None for each in flat.values())
            areas = [
                each.polygons().areas().sum()
                for each in (surface.take(new), imported.surface.take(old))
            ]
            if is_in_place and np.isclose(areas[0], areas[1], rtol=1e-4):
                # The faces cover what they did before, so a brush that has lost its own still stays.
                brushes += np.unique(self._imported_brushes[old[is_gone[old]]]).tolist()
                self._note_divided()
                continue
            dragged = self._dragged_sides(new, flat)
            for side, grabbed in dragged.items():
                tilted = flat.pop(side, None)
                if (points := self._dragged_plane(side, grabbed, tilted, new)) is not None:
                    flat[side] = points
            planes |= flat
            if bent := set(sides) - flat.keys():
                # Raising a floor pulls at the floors beside it. They stay level, which loses no work.
                is_dragged = bent <= dragged.keys()
                self._textures.notes.append(DRAGGED) if is_dragged else self._refusals.append(BENT)
        for brush in np.unique(self._primitives.of_side[list(planes)]).tolist():
            self._move_planes(brush, planes, faces, changed)
        for new, old in resculpted:
            gone = np.unique(self._imported_brushes[old[is_gone[old]]]).tolist()
            if self._resculpt(new, old, [*brushes, *gone, *buried]):
                self._was_carved = True
                # A brush that has lost its faces without being carved is now inside the new ones.
                self._parts |= {
                    b: [self._primitives.sides_of(b)] for b in gone if b not in self._parts
                }
            else:
                self._refusals.append(UNCLEAR)
                brushes += gone

    def _dragged_sides(self, faces: Ints, flat: Mapping[int, Floats | None]) -> dict[int, int]:
        """Find the sides that have left their planes only by sharing corners with a grabbed side.

        Returns the grabbed side for each. `flat` has the planes of the sides that are still flat.
        """
        surface, plane_of = self._unmoved.surface, self._primitives.plane_of
        corners, sides = (
            surface.corners_of(faces),
            surface.sources[faces].repeat(surface.sizes[faces]),
        )
        grabbed = [
            side
            for side, points in flat.items()
            if points is not None and normal_of(points) @ plane_of(SideEdit(side))[:3] > PARALLEL
        ]
        holders = np.full(len(surface.vertices), -1)
        holders[surface.corners[corners[np.isin(sides, grabbed)]]] = sides[np.isin(sides, grabbed)]
        is_displaced, found = self._changes.corner_twins[corners] < 0, {}
        for side in set(sides.tolist()) - set(grabbed) if grabbed else ():
            own = holders[surface.corners[corners[is_displaced & (sides == side)]]]
            if len(own) and own.min() >= 0 and (side not in flat or flat[side] is not None):
                found[side] = int(own[0])
        return found

    def _dragged_plane(
        self, side: int, grabbed: int, tilted: Floats | None, faces: Ints
    ) -> Floats | None:
        """Return the new plane of a dragged side, or None to leave it. `tilted` is None if it is bent.

        A floor beside a raised floor becomes a ramp only if all of it is in view, since its buried
        part would tilt unseen and open a leak. A wall's underside follows a lowered floor, level.
        """
        plane, other = (self._primitives.plane_of(SideEdit(each)) for each in (side, grabbed))
        if plane[:3] @ other[:3] < -PARALLEL:
            surface = self._unmoved.surface
            corners = surface.take(faces[surface.sources[faces] == side]).polygons().corners
            height = float((corners @ plane[:3]).max() - plane[3])
            return self._shifted(side, height) if height > 2 * _WELDED else None
        shown = self._imported_areas[self._imported.surface.sources == side].sum()
        is_in_view = shown > 0.99 * self._primitives.area_of(side)
        return tilted if is_in_view or plane[:3] @ other[:3] < PARALLEL else None

    def _flat_side(self, side: int, faces: Ints) -> list[Floats | None]:
        """Return [the points of a side's new plane], [None] if it is unchanged, or [] if bent."""
        if side < 0:
            return []
        surface, plane = self._unmoved.surface, self._primitives.plane_of(SideEdit(side))
        polygons = surface.take(faces[surface.sources[faces] == side]).polygons()
        imported = self._imported.surface.take(
            np.flatnonzero(self._imported.surface.sources == side)
        )
        # A shader can lift a face off its plane, and welding can bend it a little.
        lifts = imported.polygons().corners @ plane[:3] - plane[3]
        lift, slack = float(lifts.mean()), float(np.ptp(lifts)) + 2 * self._tolerance
        heights = polygons.corners @ plane[:3] - plane[3] - lift
        if np.abs(heights).max() <= slack:
            return [None]
        if slack > 1:
            return []
        if np.ptp(heights) <= slack:
            return [self._shifted(side, float(heights.mean()), polygons.corners)]
        vectors = polygons.area_vectors()
        normal = unit(vectors.T @ np.sign(vectors @ vectors[lengths(vectors).argmax()]))
        is_flat = normal.any() and np.ptp(polygons.corners @ normal) <= slack
        normal = normal if normal @ plane[:3] > -0.5 else -normal
        return [plane_points(polygons.corners, normal)] if is_flat else []

    def _shifted(self, side: int, distance: float, corners: Floats | None = None) -> Floats:
        """Move a side's three points along its normal, keeping them whole numbers if possible."""
        points, normal = (
            self._primitives.points_of(side),
            self._primitives.plane_of(SideEdit(side))[:3],
        )
        for axis in np.argsort(-np.abs(normal)).tolist():
            step = distance / normal[axis] if abs(normal[axis]) > 0.1 else 0.5
            if abs((step - round(step)) * normal[axis]) <= self._tolerance and round(step):
                return np.asarray(points + np.eye(3)[axis] * round(step))
        if corners is not None and is_whole(whole := plane_points(corners, normal)):
            return whole
        height = float(points[1] @ normal)
        return np.asarray(
            points + normal * (shortest(height + distance, self._tolerance) - height)
        ).round(6)

    def _move_planes(
        self, brush: int, planes: Mapping[int, Floats | None], faces: Ints, changed: Ints
    ) -> None:
        """Give a brush's sides their new planes.

        Its hidden sides are pushed out to hold the edited faces. For example, when a floor is
        lowered, the walls grow down to it.
        """
        primitives, surface = self._primitives, self._unmoved.surface
        sides = [each._replace(points=planes.get(each.side)) for each in primitives.sides_of(brush)]
        is_hidden = ~np.isin([each.side for each in sides], surface.sources[faces])
        flat = [each.side for each in sides if each.side in planes]
        corners = surface.take(changed[np.isin(surface.sources[changed], flat)]).polygons().corners
        old = np.array([primitives.plane_of(SideEdit(each.side)) for each in sides])
        new = np.array([primitives.plane_of(each) for each in sides])
        pushes = (corners @ old[:, :3].T - old[:, 3]).max(axis=0) * is_hidden
        if pushes.max() <= 2 * _WELDED and all(each.points is None for each in sides):
            return
        # If a side has sunk through its brush, the sides behind it must sink as far.
        sinking = np.minimum((new - old)[:, 3], 0) * ((new * old)[:, :3].sum(axis=1) > PARALLEL)
        following = np.maximum((old[:, :3] @ old[:, :3].T * sinking).max(axis=1), pushes)
        is_unedited = np.array([each.points is None for each in sides])
        for distances in (pushes, following * is_hidden, following * is_unedited):
            tried = [
                each._replace(points=self._shifted(each.side, far)) if far > 2 * _WELDED else each
                for each, far in zip(sides, distances.tolist(), strict=True)
            ]
            cell = primitives.cell_of(tried)
            if cell and cell.thickness >= self._thinnest(brush):
                has_face = (
                    (
                        np.array([primitives.plane_of(e) for e in tried])[:, np.newaxis]
                        == cell.planes
                    )
                    .all(axis=2)
                    .any(axis=1)
                )
                kept = [each for each, is_kept in zip(tried, has_face, strict=True) if is_kept]
                self._parts[brush] = [[self._textures.textured(each, faces) for each in kept]]
                return
        self._refusals.append(NO_VOLUME)

    def _resculpt(self, new: Ints, old: Ints, brushes: list[int]) -> bool:
        """Carve and fill the volume between new faces and the old ones that they replace.

        Returns False if the faces enclose no volume.
        """
        mesh = self._unmoved.triangles_of(new)
        removed = fan_triangles(self._imported.surface.take(old).polygons())[:, ::-1]
        shell = np.concatenate([mesh.corners, removed])
        if len(shell) > _MAX_CARVING or not (np.abs(shell) < MAX_COORDINATE).all():
            return False
        box = box_planes(shell.min(axis=(0, 1)) - 1, shell.max(axis=(0, 1)) + 1)
        cells = partition(box, shell, _WELDED)
        windings = winding_numbers(shell, np.array([cell.centre for cell in cells]))
        is_thick = np.array([cell.thickness >= MIN_THICKNESS for cell in cells])
        if (np.abs(windings - windings.round())[is_thick] > _MAX_LEAKAGE).any():
            return False
        if not windings[is_thick].round().any():
            return False
        added = [cell for cell, winding in zip(cells, windings, strict=True) if winding > 0.5]
        neighbours = np.unique(self._imported_brushes[old]).tolist() or brushes[:1]
        self._carve(brushes, mesh, shell)
        for cell in merged_cells(added, _WELDED, MAX_SIDES):
            if cell.thickness >= MIN_THICKNESS:
                self._attach(cell, neighbours, mesh)
        return True

    def _carve(self, brushes: Sequence[int], walls: TriangleMesh, shell: Floats) -> None:
        """Remove from the brushes the space that `shell` winds round negatively.

        `walls` are those of the shell's triangles that become sides of the carved brushes.
        """
        primitives = self._primitives
        low, high = shell.min(axis=(0, 1)) + _WELDED, shell.max(axis=(0, 1)) - _WELDED
        for brush in dict.fromkeys(each for each in brushes if each < primitives.brush_count):
            is_near = (primitives.hulls.lows[brush] < high).all() and (
                primitives.hulls.highs[brush] > low
            ).all()
            if not (is_near or brush in self._parts):
                continue
            parts, is_carved = list[BrushSides](), False
            for sides in self._parts.get(brush, [primitives.sides_of(brush)]):
                cells = partition(
                    np.array([primitives.plane_of(s) for s in sides]), walls.corners, _WELDED
                )
                is_kept = (
                    winding_numbers(shell, np.reshape([cell.centre for cell in cells], (-1, 3)))
                    > -0.5
                )
                gone = [cell for cell, stays in zip(cells, is_kept, strict=True) if not stays]
                if all(cell.thickness <= 2 * _WELDED for cell in gone):
                    parts.append(sides)
                    continue
                kept = [cell for cell, stays in zip(cells, is_kept, strict=True) if stays]
                kept = merged_cells(kept, _WELDED, MAX_SIDES)
                parts += [
                    self._sides_of(c, sides, walls) for c in kept if c.thickness > 2 * _WELDED
                ]
                is_carved = True
            if is_carved:
                self._parts[brush] = parts

    def _attach(self, cell: ConvexCell, neighbours: list[int], mesh: TriangleMesh) -> None:
        """Add a cell to a neighbouring brush if that stays convex, and otherwise beside it."""
        primitives = self._primitives
        for brush in neighbours:
            parts = self._parts.get(brush, [primitives.sides_of(brush)])
            old = primitives.cell_of(parts[0]) if len(parts) == 1 else None
            if old and len(union := merged_cells([old, cell], _WELDED, MAX_SIDES)) == 1:
                self._parts[brush] = [self._sides_of(union[0], parts[0], mesh)]
                return
        gaps = np.maximum(
            primitives.hulls.lows[neighbours] - cell.centre,
            cell.centre - primitives.hulls.highs[neighbours],
        )
        brush = neighbours[int(gaps.max(axis=1).argmin())]
        sides = self._sides_of(cell, primitives.sides_of(brush), mesh)
        self._parts[brush] = [*self._parts.get(brush, [primitives.sides_of(brush)]), sides]

    def _sides_of(self, cell: ConvexCell, known: BrushSides, mesh: TriangleMesh) -> BrushSides:
        """Make the sides of a cell from the `known` sides of the brush that it comes from.

        A side on one of their planes is that side. Any other starts from the side whose id the
        triangles on it have, or else from the drawn side that faces most nearly the same way.
        """
        primitives, sources = self._primitives, self._unmoved.surface.sources
        planes = np.array([primitives.plane_of(each) for each in known])
        is_drawn = np.isin([each.side for each in known], self._imported.surface.sources)
        points, sides = mesh.corners.reshape(-1, 3), []
        for index, plane in enumerate(cell.planes):
            corners, normal = cell.face(index), plane[:3]
            triangles = mesh.on_face(corners, normal, _WELDED)
            faces = np.unique(triangles.faces[triangles.faces >= 0])
            ids = sources[faces][(sources[faces] >= 0) & (sources[faces] < primitives.side_count)]
            cosines = planes[:, :3] @ normal
            gaps = np.abs(corners @ planes[:, :3].T - planes[:, 3]).max(axis=0)
            limit = (
                2 * self._tolerance
                if mesh.faces.min() >= 0 and self._mesh.has_whole_brushes
                else _WELDED
            )
            if len(same := np.flatnonzero((gaps <= limit) & (cosines > 0.999))):
                side = known[same[gaps[same].argmin()]]
            else:
                near = (
                    int(np.bincount(ids).argmax())
                    if len(ids)
                    else known[(cosines + 2 * is_drawn).argmax()].side
                )
                # The mesh's own vertices are more often on the grid than the cell's corners.
                support = points[np.abs(points @ normal - plane[3]) <= self._tolerance]
                is_wide = len(support) > 2 and np.linalg.matrix_rank(support - support[0], 1.0) > 1
                side = SideEdit(
                    near, points=self._plane_for(near, support if is_wide else corners, normal)
                )
            sides.append(self._textures.textured_as(side, triangles))
        return sides

    def _plane_for(self, side: int, corners: Floats, normal: Floats) -> Floats:
        """Choose three points for a side's new plane. A parallel plane keeps the side's slope."""
        old = self._primitives.plane_of(SideEdit(side))
        heights = corners @ old[:3] - old[3]
        if old[:3] @ normal > 0.999 and np.ptp(heights) <= 2 * self._tolerance:
            return self._shifted(side, float(heights.mean()), corners)
        return plane_points(corners, normal)

    def _reshape_patches(self, faces: Ints) -> dict[int, Floats]:
        """Return the new control points of the patches whose control grids have been edited."""
        mesh, primitives, found = self._unmoved, self._primitives, {}
        sides = mesh.surface.sources[faces]
        is_edited = self._changes.face_twins[faces] < 0
        if mesh.has_whole_brushes:
            is_edited |= self._textures.has_new_uvs[faces]
        for side in np.unique(sides[is_edited & (sides >= primitives.side_count)]).tolist():
            own, patch = faces[sides == side], int(primitives.of_side[side])
            points, grid = (
                primitives.control_points(patch),
                mesh.surface.take(own).without_loose_vertices(),
            )
            quads = patch_grid(*points.shape[:2])
            is_grid = len(grid.corners) == quads.size and (grid.sizes == 4).all()
            if not (
                mesh.has_whole_brushes
                and is_grid
                and _same_rows(grid.corners.reshape(-1, 4), quads)
            ):
                self._refusals.append(BENT_PATCH)
                continue
            new = np.c_[grid.vertices, np.zeros((len(grid.vertices), 2))]
            new[grid.corners, 3:] = uvs_of(mesh.uvs[mesh.surface.corners_of(own)])
            noise = np.array([*[2 * self._tolerance] * 3, 1e-4, 1e-4])
            tidy = np.reshape([list(map(shortest, row, noise / 2)) for row in new], points.shape)
            found[patch] = np.where(np.abs(tidy - points) <= noise, points, tidy)
            self._textures.has_new_uvs[own] = False
        return found

    def _retexture(self, faces: Ints, brushes: list[int]) -> None:
        """Add the user's materials and UVs to the sides that have kept their planes."""
        edited = self._textures.edited_sides(faces)
        for brush in np.intersect1d(self._primitives.of_side[edited], brushes).tolist():
            parts = self._parts.get(brush, [self._primitives.sides_of(brush)])
            self._parts[brush] = [
                [
                    self._textures.textured(s, faces)
                    if s.side in edited and s.points is None
                    else s
                    for s in part
                ]
                for part in parts
            ]


def _regions(new: Surface, old: Surface) -> list[tuple[Ints, Ints]]:
    """Group new and old faces that share a corner or a side. Lists each group's new and old faces."""
    both = Surface.join([new, old])
    corners, _ = weld(both.polygons().corners, np.zeros(len(both.corners), np.int64), _WELDED)
    faces, with_side = owners_of(both.sizes), np.flatnonzero(both.sources >= 0)
    _, sides = np.unique(both.sources[with_side], return_inverse=True)
    links = len(both) + np.append(corners, corners.max() + 1 + sides)
    labels = connected_sets(links.max() + 1, np.append(faces, with_side), links)[: len(both)]
    news, olds = np.split(labels, [len(new)])
    return [
        (np.flatnonzero(news == each), np.flatnonzero(olds == each)) for each in np.unique(news)
    ]


def _same_rows(first: Ints, second: Ints) -> bool:
    """Whether two lists of quads have the same vertices, in whatever order."""
    first, second = (np.unique(np.sort(each, axis=1), axis=0) for each in (first, second))
    return np.array_equal(first, second)
