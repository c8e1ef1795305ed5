"""Works out the brushes that an edited mesh shows, from the pieces that `diff_faces` finds.

An edit is handled in one of three ways, each keeping as much of the map's text as it can:

- If all the faces of a side lie in one new plane, the side takes that plane.
- A closed mesh that comes from one brush is cut into convex brushes.
- Where faces were added to an open mesh or a CSG union, as by a Boolean, the old and the new faces
  together enclose a volume. That volume is carved out of the brushes, or filled with new ones.

An edited face's *twin* is the imported face that it still equals, as `diff_faces` reports.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from ..arrays import Bools, Floats, Ints, connected_sets, lengths, owners_of, unit
from ..formats.map.formatter import shortest
from ..formats.models.records import uvs_of
from ..geometry.cells import PARALLEL, ConvexCell, box_planes, merged_cells, partition
from ..geometry.corners import MAX_COORDINATE
from ..geometry.polygons import Polygons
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

# The CSG union welds corners, so its faces can be this far off their brushes' planes, in map units.
_WELD_ERROR = 0.03
# A thickness or a move below this may be only the welding error of two faces, and is ignored.
_NEGLIGIBLE = 2 * _WELD_ERROR
# The most triangles to carve with. The time grows with the square of their number.
_MAX_CARVING_TRIANGLES = 3000
# A winding number that is further than this from a whole number shows a hole in the faces.
_MAX_LEAKAGE = 0.1
# Normals with a cosine above this (2.5 degrees) may be one plane's. Their corners decide.
_NEARLY_PARALLEL = 0.999
# Blender's rounding error in the texture coordinates of a patch's control points.
_PATCH_UV_NOISE = 1e-4

# By side index: three points on the side's new plane, or None if the side is still on its old one.
_NewPlanes = dict[int, Floats | None]

# Messages for the report. Each follows an object's name.
BENT = "has bent sides, which stay as they were"
DRAGGED = "has sides that were bent by moving their neighbours, which stay flat"
NO_VOLUME = "has a brush with no volume, or one that cuts through itself, which stays as it was"
TOO_LARGE = "has a brush with too many faces, or outside the world, which stays as it was"
UNCLEAR = "has edited faces that enclose no volume, so their brushes stay as they were"
BENT_PATCH = "has a reshaped patch, which stays as it was"
DIVIDED = "has divided or dissolved faces, which a map cannot hold"
STRAY = "has loose faces from the map's brushes, which are not written"


class BuriedBrushes(NamedTuple):
    """The brushes of an imported object that have no face in its mesh."""

    solid: Sequence[int] = ()  # Brushes hidden inside other brushes. Carving cuts these too.
    tools: Sequence[int] = ()  # Brushes that are not drawn, such as clip brushes.


class Reshaping(NamedTuple):
    brushes: list[BrushEdit]
    new_faces: Ints  # The faces that come from no brush, and are to be written as a new mesh.
    refusals: list[str]  # A message for each kind of edit that cannot be written.
    was_carved: bool  # True if brushes were carved or added to fit faces that the user added.


class Reshaper:
    """Turns one edited mesh into edits of the map's brushes and patches."""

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
        # The small constant gives some weight to faces with no area, as in a collapsed patch.
        self._imported_areas = imported.surface.polygons().areas() + 1e-3
        self._refusals: list[str] = []
        self._was_carved = False
        self._unmoved = mesh  # The mesh with the current piece's move undone.
        # For each changed brush of the current piece, the brushes that replace it.
        self._parts: dict[int, list[BrushSides]] = {}

    def run(
        self, own: int, buried: Mapping[int, BuriedBrushes], cutters: Sequence[TriangleMesh] = ()
    ) -> Reshaping:
        """Work out the edits for every piece of the mesh.

        `own` is the record number of the mesh's object, or -1 for a new object. `buried` is keyed
        by record number. `cutters` are closed meshes to carve out of all the brushes.
        """
        edits, new_faces = [], [np.empty(0, np.int64)]
        for piece in self._changes.pieces:
            if piece.kind is PieceKind.NEW:
                new_faces.append(piece.faces)
            elif piece.kind is PieceKind.STRAY:
                self._refusals.append(STRAY)
            else:
                edits += self._edits_of(piece, own, buried, cutters)
        # Buried brushes that no piece has taken along stay with the object.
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
        undo_move = np.asarray(np.linalg.inv(piece.move))
        mesh = self._mesh.transformed(undo_move)
        vertices = on_grid(mesh.surface.vertices, self._tolerance)
        self._unmoved = mesh._replace(surface=replace(mesh.surface, vertices=vertices))
        self._parts = {}
        self._textures.compare(self._unmoved, piece.faces)

        sides = self._mesh.surface.sources[piece.faces]
        brushes = np.unique(self._primitives.of_side[sides[sides >= 0]]).tolist()
        carried = self._carried(piece, brushes, own, buried)
        control_points = {}
        if piece.kind is PieceKind.SOLID:
            old = np.flatnonzero(np.isin(self._imported_brushes, brushes))
            brushes = self._fill_solid(piece.faces, brushes)
            if carried.solid and self._parts and len(old) != len(piece.faces):
                # What has been cut out of the mesh is cut out of the brushes inside it too.
                walls = self._unmoved.triangles_of(piece.faces)
                self._carve(carried.solid, walls, self._shell(walls, old))
        else:
            is_own = own in self._changes.moves and piece.move is self._changes.moves[own]
            self._reshape(piece.faces, brushes, carried.solid, own if is_own else -1)
            control_points = self._reshape_patches(piece.faces)
        for cutter in cutters:
            corners = on_grid(transformed(undo_move, cutter.corners), self._tolerance)
            walls = cutter._replace(corners=corners)
            if signed_volume(corners) > 0:
                walls = walls.flipped()
            self._carve([*brushes, *carried.solid], walls, walls.corners)
        reshaped = {*self._parts, *control_points}
        self._retexture(piece.faces, brushes)

        shown = self._shown_fractions(piece.faces)
        fractions = {each: round(float(shown[each]), 9) for each in brushes if each not in reshaped}
        return [
            BrushEdit(
                brush,
                piece.move,
                parts=self._parts.get(brush),
                is_reshaped=brush in reshaped,
                control_points=control_points.get(brush),
                shown=fractions.get(brush, 1.0),
            )
            for brush in dict.fromkeys([*brushes, *self._parts, *carried.solid, *carried.tools])
        ]

    def _shown_fractions(self, faces: Ints) -> Floats:
        """For each brush, return the fraction of its imported area that `faces` still show."""
        sides, twins = self._mesh.surface.sources[faces], self._changes.face_twins[faces]
        # An edited face counts as showing all the imported faces of its side.
        is_shown = np.isin(self._imported.surface.sources, sides[twins < 0])
        is_shown[twins[twins >= 0]] = True
        shown = np.bincount(self._imported_brushes, self._imported_areas * is_shown)
        totals = np.bincount(self._imported_brushes, self._imported_areas)
        return np.asarray(shown / totals.clip(min=1e-12))

    def _carried(
        self, piece: Piece, brushes: list[int], own: int, buried: Mapping[int, BuriedBrushes]
    ) -> BuriedBrushes:
        """List the buried brushes of each object that the piece is the original or a copy of."""
        solid, tools = list[int](), list[int]()
        for number, move in self._changes.moves.items():
            shown = self._imported_brushes[self._imported.objects == number]
            is_original = number == own and piece.move is move and piece.kind is PieceKind.BRUSHES
            if is_original or np.isin(shown, brushes).all():
                solid += buried[number].solid
                tools += buried[number].tools
        return BuriedBrushes(solid, tools)

    def _fill_solid(self, faces: Ints, brushes: list[int]) -> list[int]:
        """Replace `brushes` by convex brushes that fill a closed mesh.

        Returns the indices of the old brushes that stay in the piece.
        """
        if brushes[-1] >= self._primitives.brush_count:
            self._refusals.append(BENT_PATCH)
            return brushes
        mesh = self._unmoved.triangles_of(faces)
        mesh = mesh.welded(np.zeros(len(mesh.faces), np.int64))
        is_in_world = (np.abs(mesh.corners) < MAX_COORDINATE).all()
        if len(mesh.faces) > MAX_TRIANGLES or not is_in_world:
            self._refusals.append(TOO_LARGE)
            return brushes
        if not has_thickness(mesh):
            self._refusals.append(NO_VOLUME)
            return brushes
        mesh = mesh if signed_volume(mesh.corners) > 0 else mesh.flipped()
        cells, is_exact = filling_cells(mesh)
        if not is_exact or max(cell.thickness for cell in cells) < self._thinnest(brushes[0]):
            self._refusals.append(NO_VOLUME)
            return brushes

        known = [side for brush in brushes for side in self._primitives.sides_of(brush)]
        parts = [self._sides_of(cell, known, mesh) for cell in cells]
        unmoved = {each.side for each in parts[0] if each.points is None}
        has_old_planes = len(parts[0]) == len(known) and unmoved == {each.side for each in known}
        if len(parts) == 1 and has_old_planes:
            self._note_divided()
        else:
            self._parts[brushes[0]] = parts
        return brushes[:1]

    def _parts_of(self, brush: int) -> list[BrushSides]:
        """Return the sides of each brush that a brush of the map has become so far."""
        return self._parts.get(brush, [self._primitives.sides_of(brush)])

    def _old_plane(self, side: int) -> Floats:
        return self._primitives.plane_of(SideEdit(side))

    def _polygons_on(self, side: int, faces: Ints) -> Polygons:
        """Select the faces that have a side's id."""
        surface = self._unmoved.surface
        return surface.take(faces[surface.sources[faces] == side]).polygons()

    def _note_divided(self) -> None:
        if not self._mesh.has_whole_brushes:
            self._refusals.append(DIVIDED)

    def _thinnest(self, brush: int) -> float:
        """Return how thin an edit may make a brush. A brush that was too thin may stay as thin."""
        cell = self._primitives.cell_of(self._primitives.sides_of(brush))
        return min(MIN_THICKNESS, 0.99 * cell.thickness if cell else MIN_THICKNESS)

    def _reshape(self, faces: Ints, brushes: list[int], buried: Sequence[int], own: int) -> None:
        """Change the brushes of a piece to follow its edited faces, one connected region at a time.

        Brushes that have no face left but must not be deleted are appended to `brushes`.
        """
        surface, imported = self._unmoved.surface, self._imported.surface
        is_on_patch = surface.sources[faces] >= self._primitives.side_count
        changed = faces[(self._changes.face_twins[faces] < 0) & ~is_on_patch]
        if not len(changed):
            return
        missing, is_gone = self._missing_faces(faces, brushes, own)

        planes: _NewPlanes = {}
        sculpted = []
        for new_rows, old_rows in _regions(surface.take(changed), imported.take(missing)):
            new, old = changed[new_rows], missing[old_rows]
            gone = np.unique(self._imported_brushes[old[is_gone[old]]]).tolist()
            sides = np.unique(surface.sources[new]).tolist()
            flat = self._flat_sides(sides, faces)
            is_all_flat = len(flat) == len(sides)
            is_in_place = is_all_flat and all(points is None for points in flat.values())
            has_other_faces = sides[0] < 0 or len(new) != (~is_gone[old]).sum()
            if has_other_faces and not is_all_flat:
                sculpted.append((new, old, gone))
            elif is_in_place and _has_same_area(surface.take(new), imported.take(old)):
                # The faces were only divided or dissolved, so no brush is deleted.
                brushes += gone
                self._note_divided()
            else:
                planes |= self._region_planes(new, sides, flat)
        for brush in np.unique(self._primitives.of_side[list(planes)]).tolist():
            self._move_planes(brush, planes, faces, changed)
        for new, old, gone in sculpted:
            if self._carve_and_fill(new, old, [*brushes, *gone, *buried]):
                self._was_carved = True
                # Keep the brushes that lost their faces by being covered, rather than carved away.
                self._parts |= {brush: self._parts_of(brush) for brush in gone}
            else:
                self._refusals.append(UNCLEAR)
                brushes += gone

    def _missing_faces(self, faces: Ints, brushes: list[int], own: int) -> tuple[Ints, Bools]:
        """List the imported brush faces that a piece no longer has unchanged.

        Also returns a mask over all imported faces: those of object `own` whose brush has no face
        left in the mesh. They count as missing, since the brush may be only partly carved away.
        """
        imported, sides = self._imported, self._unmoved.surface.sources
        present = self._primitives.of_side[sides[sides >= 0]]
        is_gone = (imported.objects == own) & ~np.isin(self._imported_brushes, present)
        is_missing = np.isin(self._imported_brushes, brushes) | is_gone
        is_missing &= imported.surface.sources < self._primitives.side_count
        twins = self._changes.face_twins[faces]
        is_missing[twins[twins >= 0]] = False
        return np.flatnonzero(is_missing), is_gone

    def _region_planes(self, faces: Ints, sides: list[int], flat: _NewPlanes) -> _NewPlanes:
        """Choose the planes of a region's sides, and report the sides that cannot follow the mesh.

        `flat` has the planes of the sides whose faces are still flat.
        """
        dragged, planes = self._dragged_sides(faces, flat), dict(flat)
        for side, grabbed in dragged.items():
            tilted = planes.pop(side, None)
            if (points := self._dragged_plane(side, grabbed, tilted, faces)) is not None:
                planes[side] = points
        bent = set(sides) - planes.keys()
        if bent - dragged.keys():
            self._refusals.append(BENT)
        elif bent:
            # Raising a floor bends the floors beside it by accident, so no intended edit is lost.
            self._textures.notes.append(DRAGGED)
        return planes

    def _dragged_sides(self, faces: Ints, flat: _NewPlanes) -> dict[int, int]:
        """Map each dragged side to the grabbed side that pulled it along.

        A *grabbed* side has moved without tilting, like a raised floor. A *dragged* side has left
        its plane only at the vertices that it shares with grabbed sides.
        """
        grabbed = [
            side
            for side, points in flat.items()
            if points is not None and normal_of(points) @ self._old_plane(side)[:3] > PARALLEL
        ]
        if not grabbed:
            return {}
        surface = self._unmoved.surface
        corners = surface.corners_of(faces)
        vertices = surface.corners[corners]
        sides = surface.sources[faces].repeat(surface.sizes[faces])
        is_grabbed = np.isin(sides, grabbed)
        grabbed_side_at = np.full(len(surface.vertices), -1)
        grabbed_side_at[vertices[is_grabbed]] = sides[is_grabbed]
        is_displaced = self._changes.corner_twins[corners] < 0
        dragged = {}
        for side in set(sides.tolist()) - set(grabbed):
            pulling = grabbed_side_at[vertices[is_displaced & (sides == side)]]
            is_in_place = side in flat and flat[side] is None
            if len(pulling) and pulling.min() >= 0 and not is_in_place:
                dragged[side] = int(pulling[0])
        return dragged

    def _dragged_plane(
        self, side: int, grabbed: int, tilted: Floats | None, faces: Ints
    ) -> Floats | None:
        """Return three points on the new plane of a dragged side, or None to keep its old plane.

        `tilted` gives the plane that the side's faces now lie in, and is None if they are bent.
        """
        plane = self._old_plane(side)
        cosine = plane[:3] @ self._old_plane(grabbed)[:3]
        if cosine < -PARALLEL:
            # A wall's underside follows a lowered floor down, and stays level.
            height = float((self._polygons_on(side, faces).corners @ plane[:3]).max() - plane[3])
            return self._shifted(side, height) if height > _NEGLIGIBLE else None
        # A floor beside a raised floor becomes a ramp only if no part of it is buried. A buried
        # part would tilt unseen, and could open a leak.
        shown = self._imported_areas[self._imported.surface.sources == side].sum()
        is_in_view = shown > 0.99 * self._primitives.area_of(side)
        return tilted if is_in_view or cosine < PARALLEL else None

    def _flat_sides(self, sides: list[int], faces: Ints) -> _NewPlanes:
        """Find the plane of each side whose faces are still coplanar. Bent sides are omitted."""
        imported = self._imported.surface
        planes: _NewPlanes = {}
        for side in sides:
            if side < 0:
                continue
            plane, polygons = self._old_plane(side), self._polygons_on(side, faces)
            # An imported face can be off its plane, if a shader has moved it or welding bent it.
            before = imported.take(np.flatnonzero(imported.sources == side)).polygons()
            lifts = before.corners @ plane[:3] - plane[3]
            slack = float(np.ptp(lifts)) + 2 * self._tolerance
            heights = polygons.corners @ plane[:3] - plane[3] - float(lifts.mean())
            if np.abs(heights).max() <= slack:
                planes[side] = None
            elif slack > 1:
                continue  # The imported faces were too uneven to measure a new plane against.
            elif np.ptp(heights) <= slack:
                planes[side] = self._shifted(side, float(heights.mean()), polygons.corners)
            elif (points := _fitted_plane(polygons, plane[:3], slack)) is not None:
                planes[side] = points
        return planes

    def _shifted(self, side: int, distance: float, corners: Floats | None = None) -> Floats:
        """Move a side's plane along its normal. Returns three points, as whole numbers if possible.

        `corners` are points on the new plane, if any are known.
        """
        points, normal = self._primitives.points_of(side), self._old_plane(side)[:3]
        for axis in np.argsort(-np.abs(normal)).tolist():
            # An axis that lies almost in the plane would need a very long step.
            step = distance / normal[axis] if abs(normal[axis]) > 0.1 else 0
            if round(step) and abs((step - round(step)) * normal[axis]) <= self._tolerance:
                return np.asarray(points + np.eye(3)[axis] * round(step))
        if corners is not None and is_whole(whole := plane_points(corners, normal)):
            return whole
        height = float(points[1] @ normal)
        shift = shortest(height + distance, self._tolerance) - height
        return np.asarray(points + normal * shift).round(6)

    def _move_planes(self, brush: int, planes: _NewPlanes, faces: Ints, changed: Ints) -> None:
        """Give a brush's sides their new planes.

        The brush's hidden sides are pushed out until it contains the edited faces. For example,
        when a floor is lowered, the walls grow down to it.
        """
        primitives, surface = self._primitives, self._unmoved.surface
        sides = [each._replace(points=planes.get(each.side)) for each in primitives.sides_of(brush)]
        is_hidden = ~np.isin([each.side for each in sides], surface.sources[faces])
        is_unedited = np.array([each.points is None for each in sides])
        flat = [each.side for each in sides if each.side in planes]
        corners = surface.take(changed[np.isin(surface.sources[changed], flat)]).polygons().corners
        old = np.array([self._old_plane(each.side) for each in sides])
        new = primitives.planes_of(sides)
        pushes = (corners @ old[:, :3].T - old[:, 3]).max(axis=0) * is_hidden
        if pushes.max() <= _NEGLIGIBLE and is_unedited.all():
            return
        # If a side has sunk through its brush, the opposite sides must move as far.
        sinking = np.minimum((new - old)[:, 3], 0) * ((new * old)[:, :3].sum(axis=1) > PARALLEL)
        following = np.maximum((old[:, :3] @ old[:, :3].T * sinking).max(axis=1), pushes)
        # Move more and more of the sides, until the brush has a volume.
        for distances in (pushes, following * is_hidden, following * is_unedited):
            tried = list(sides)
            for index in np.flatnonzero(distances > _NEGLIGIBLE).tolist():
                points = self._shifted(sides[index].side, float(distances[index]))
                tried[index] = sides[index]._replace(points=points)
            cell = primitives.cell_of(tried)
            if cell and cell.thickness >= self._thinnest(brush):
                is_equal = (primitives.planes_of(tried)[:, np.newaxis] == cell.planes).all(axis=2)
                with_faces = compress(tried, is_equal.any(axis=1))
                self._parts[brush] = [[self._textures.textured(each, faces) for each in with_faces]]
                return
        self._refusals.append(NO_VOLUME)

    def _carve_and_fill(self, new: Ints, old: Ints, brushes: list[int]) -> bool:
        """Carve and fill the volume between new faces and the old ones that they replace.

        Returns False if the faces enclose no volume.
        """
        mesh = self._unmoved.triangles_of(new)
        shell = self._shell(mesh, old)
        if len(shell) > _MAX_CARVING_TRIANGLES or not (np.abs(shell) < MAX_COORDINATE).all():
            return False
        box = box_planes(shell.min(axis=(0, 1)) - 1, shell.max(axis=(0, 1)) + 1)
        cells = partition(box, shell, _WELD_ERROR)
        windings = winding_numbers(shell, np.array([cell.centre for cell in cells]))
        is_thick = np.array([cell.thickness >= MIN_THICKNESS for cell in cells])
        if (np.abs(windings - windings.round())[is_thick] > _MAX_LEAKAGE).any():
            return False
        if not windings[is_thick].round().any():
            return False
        added = list(compress(cells, windings > 0.5))
        neighbours = np.unique(self._imported_brushes[old]).tolist() or brushes[:1]
        self._carve(brushes, mesh, shell)
        for cell in merged_cells(added, _WELD_ERROR, MAX_SIDES):
            if cell.thickness >= MIN_THICKNESS:
                self._attach(cell, neighbours, mesh)
        return True

    def _shell(self, new: TriangleMesh, old: Ints) -> Floats:
        """Return the triangles round the volume between `new` and the imported faces `old`."""
        flipped = fan_triangles(self._imported.surface.take(old).polygons())[:, ::-1]
        return np.concatenate([new.corners, flipped])

    def _carve(self, brushes: Sequence[int], walls: TriangleMesh, shell: Floats) -> None:
        """Subtract from the brushes the volume inside the inward-facing triangles of `shell`.

        `walls` are the triangles of the shell that become sides of the carved brushes.
        """
        hulls = self._primitives.hulls
        low, high = shell.min(axis=(0, 1)) + _WELD_ERROR, shell.max(axis=(0, 1)) - _WELD_ERROR
        for brush in dict.fromkeys(each for each in brushes if each < self._primitives.brush_count):
            is_near = (hulls.lows[brush] < high).all() and (hulls.highs[brush] > low).all()
            if not (is_near or brush in self._parts):
                continue
            parts: list[BrushSides] = []
            is_carved = False
            for sides in self._parts_of(brush):
                cells = partition(self._primitives.planes_of(sides), walls.corners, _WELD_ERROR)
                centres = np.reshape([cell.centre for cell in cells], (-1, 3))
                is_kept = winding_numbers(shell, centres) > -0.5
                if all(cell.thickness <= _NEGLIGIBLE for cell in compress(cells, ~is_kept)):
                    parts.append(sides)
                    continue
                for cell in merged_cells(list(compress(cells, is_kept)), _WELD_ERROR, MAX_SIDES):
                    if cell.thickness > _NEGLIGIBLE:
                        parts.append(self._sides_of(cell, sides, walls))
                is_carved = True
            if is_carved:
                self._parts[brush] = parts

    def _attach(self, cell: ConvexCell, neighbours: list[int], mesh: TriangleMesh) -> None:
        """Merge a cell into a neighbouring brush that stays convex, or else make it a new brush."""
        primitives = self._primitives
        for brush in neighbours:
            parts = self._parts_of(brush)
            old = primitives.cell_of(parts[0]) if len(parts) == 1 else None
            if old and len(union := merged_cells([old, cell], _WELD_ERROR, MAX_SIDES)) == 1:
                self._parts[brush] = [self._sides_of(union[0], parts[0], mesh)]
                return
        lows, highs = primitives.hulls.lows[neighbours], primitives.hulls.highs[neighbours]
        gaps = np.maximum(lows - cell.centre, cell.centre - highs).max(axis=1)
        nearest = neighbours[int(gaps.argmin())]
        sides = self._sides_of(cell, primitives.sides_of(nearest), mesh)
        self._parts[nearest] = [*self._parts_of(nearest), sides]

    def _sides_of(self, cell: ConvexCell, known: BrushSides, mesh: TriangleMesh) -> BrushSides:
        """Make the sides of a cell from the `known` sides of the brush that it comes from.

        A known side is reused where the cell has a face on its plane. Any other face copies the
        side whose id its triangles have, or else the drawn side with the most similar normal.
        """
        planes = self._primitives.planes_of(known)
        is_drawn = np.isin([each.side for each in known], self._imported.surface.sources)
        is_unwelded = mesh.faces.min() >= 0 and self._mesh.has_whole_brushes
        max_gap = 2 * self._tolerance if is_unwelded else _WELD_ERROR
        vertices = mesh.corners.reshape(-1, 3)
        sides = []
        for index, plane in enumerate(cell.planes):
            corners, normal = cell.face(index), plane[:3]
            triangles = mesh.on_face(corners, normal, _WELD_ERROR)
            cosines = planes[:, :3] @ normal
            gaps = np.abs(corners @ planes[:, :3].T - planes[:, 3]).max(axis=0)
            if len(same := np.flatnonzero((gaps <= max_gap) & (cosines > _NEARLY_PARALLEL))):
                side = known[same[gaps[same].argmin()]]
            else:
                original = self._commonest_side(triangles)
                if original is None:
                    original = known[(cosines + 2 * is_drawn).argmax()].side
                # Prefer the mesh's vertices, which are on the grid more often than the cell's.
                points = vertices[np.abs(vertices @ normal - plane[3]) <= self._tolerance]
                if len(points) < 3 or np.linalg.matrix_rank(points - points[0], 1.0) < 2:
                    points = corners
                side = SideEdit(original, points=self._plane_for(original, points, normal))
            sides.append(self._textures.textured_as(side, triangles))
        return sides

    def _commonest_side(self, triangles: TriangleMesh) -> int | None:
        """Return the brush side whose id is on most of the triangles' faces, if any has an id."""
        sides = self._unmoved.surface.sources[np.unique(triangles.faces[triangles.faces >= 0])]
        sides = sides[(sides >= 0) & (sides < self._primitives.side_count)]
        return int(np.bincount(sides).argmax()) if len(sides) else None

    def _plane_for(self, side: int, corners: Floats, normal: Floats) -> Floats:
        """Choose three points for a side's new plane, with exactly the old normal if that fits."""
        old = self._old_plane(side)
        heights = corners @ old[:3] - old[3]
        if old[:3] @ normal > _NEARLY_PARALLEL and np.ptp(heights) <= 2 * self._tolerance:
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
            points = primitives.control_points(patch)
            grid = mesh.surface.take(own).without_loose_vertices()
            if not (mesh.has_whole_brushes and _has_quads(grid, patch_grid(*points.shape[:2]))):
                self._refusals.append(BENT_PATCH)
                continue
            new = np.c_[grid.vertices, np.zeros((len(grid.vertices), 2))]
            new[grid.corners, 3:] = uvs_of(mesh.uvs[mesh.surface.corners_of(own)])
            noise = np.repeat([2 * self._tolerance, _PATCH_UV_NOISE], [3, 2])  # For x y z and s t.
            tidy = np.reshape([list(map(shortest, row, noise / 2)) for row in new], points.shape)
            found[patch] = np.where(np.abs(tidy - points) <= noise, points, tidy)
            self._textures.has_new_uvs[own] = False
        return found

    def _retexture(self, faces: Ints, brushes: list[int]) -> None:
        """Add the user's materials and UVs to the sides that have kept their planes."""
        edited = self._textures.edited_sides(faces)

        def retextured(side: SideEdit) -> SideEdit:
            is_due = side.side in edited and side.points is None
            return self._textures.textured(side, faces) if is_due else side

        for brush in np.intersect1d(self._primitives.of_side[edited], brushes).tolist():
            self._parts[brush] = [list(map(retextured, part)) for part in self._parts_of(brush)]


def _regions(new: Surface, old: Surface) -> list[tuple[Ints, Ints]]:
    """Group faces that share a vertex or a brush side. Returns each group's new and old faces."""
    both = Surface.join([new, old])
    vertices, _ = weld(both.polygons().corners, np.zeros(len(both.corners), np.int64), _WELD_ERROR)
    with_side = np.flatnonzero(both.sources >= 0)
    _, sides = np.unique(both.sources[with_side], return_inverse=True)
    # The graph's nodes are the faces, then the vertices, then the sides.
    faces = np.append(owners_of(both.sizes), with_side)
    links = len(both) + np.append(vertices, vertices.max() + 1 + sides)
    labels = connected_sets(links.max() + 1, faces, links)[: len(both)]
    news, olds = np.split(labels, [len(new)])
    return [(np.flatnonzero(news == n), np.flatnonzero(olds == n)) for n in np.unique(news)]


def _fitted_plane(polygons: Polygons, old_normal: Floats, tolerance: float) -> Floats | None:
    """Return three points on the plane that all the polygons lie in, or None if there is none."""
    vectors = polygons.area_vectors()
    normal = unit(vectors.T @ np.sign(vectors @ vectors[lengths(vectors).argmax()]))
    if normal.any() and np.ptp(polygons.corners @ normal) <= tolerance:
        # A normal that has turned by over 120 degrees belongs to a flipped face.
        return plane_points(polygons.corners, normal if normal @ old_normal > -0.5 else -normal)
    return None


def _has_same_area(first: Surface, second: Surface) -> bool:
    area, other = (each.polygons().areas().sum() for each in (first, second))
    return bool(np.isclose(area, other, rtol=1e-4))


def _has_quads(surface: Surface, quads: Ints) -> bool:
    """Whether the faces are exactly the (n, 4) `quads`, in any order of faces and corners."""
    if len(surface.corners) != quads.size or (surface.sizes != 4).any():
        return False
    own, wanted = np.sort(surface.corners.reshape(-1, 4)), np.sort(quads)
    return np.array_equal(np.unique(own, axis=0), np.unique(wanted, axis=0))
