"""Gives each entity an asset, model or placeholder box, and makes collision for solid models."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ...arrays import Floats
from ...assets import Asset, Assets
from ...files.file_system import GameFileSystem
from ...formats.definitions.records import EntityClass
from ...games.contents import Content
from ...games.entities import GameEntity, cached_by_keys
from ...games.models import model_axes, model_scale
from ...geometry.rotations import transform
from ...geometry.surfaces import Surface, weld
from ...identity import Faces, Part, Role
from ...materials.surface_types import SurfaceType
from ...problems import a_few
from ..brushes.csg import WELD_DISTANCE
from ..entities.camera import viewpoint
from ..entities.game_map import EntityTable
from ..entities.outliner import COLLISION, collection_for
from ..nodes import (
    ClassBox,
    Collision,
    FaceSources,
    Mesh,
    Model,
    Node,
    PlacedFaces,
    Prop,
    placed_faces,
)
from .choices import ModelChoice, ModelChoices, NameSource
from .library import UNSHEARED, Matrix, ModelLibrary

# A missing model is reported only if its `model` value looks like a file name. Other values name
# something that is defined inside the game.
_FILE_NAME = re.compile(r".*\.[a-z]\w{1,7}", re.DOTALL)
# The tolerance for rotation matrices, which editors write with about six digits.
_ROUNDING = 1e-3


class _Request(NamedTuple):
    """The asset or model that an entity should show. Both are None if it was not found."""

    asset: Asset | None
    choice: ModelChoice | None
    axes: Floats
    scale: Floats


class Props:
    def __init__(
        self,
        game_map: EntityTable,
        classes: dict[str, EntityClass],
        choices: ModelChoices,
        library: ModelLibrary,
        assets: Assets,
    ) -> None:
        self._game_map, self._classes, self._choices = game_map, classes, choices
        self._library, self._assets = library, assets
        self._found: dict[str, NameSource] = {}
        self._missing: dict[str, NameSource] = {}

    def add_to(self, nodes: Sequence[Node], pivots: Floats) -> list[Node]:
        """Attach a model, asset or box to each point entity's empty.

        A light or brush entity that has a model gets an extra empty to show it.
        """
        game_map, shown = self._game_map, list(nodes)
        empties = {node.entity: i for i, node in enumerate(nodes) if node.role.part is Part.EMPTY}
        with_brushes, camera = game_map.source.entities_with_geometry(), viewpoint(game_map.in_game)
        requests = [
            cached_by_keys(partial(self._request, has_brushes=each)) for each in (False, True)
        ]
        for index, entity in enumerate(game_map.entities):
            place, has_brushes = empties.get(entity.record), index in with_brushes
            if game_map.layers.is_world[index] or (place is not None and nodes[place].content):
                continue
            request = requests[has_brushes](entity)
            if place is not None and not has_brushes:
                node = self._with_content(nodes[place], entity, request)
                # The camera is placed inside its entity, where a box or a model would block the
                # view.
                if entity is not camera or isinstance(node.content, Asset):
                    shown[place] = node
            elif request and (request.asset or request.choice):
                matrix = transform(None, pivots[index] if has_brushes else entity.origin)
                group = game_map.layers.groups[index]
                group = collection_for(entity.classname, group, has_faces=False)
                name, role = f"{entity.name} model", Role(Part.MODEL)
                node = Node(name, entity.record, role, matrix, None, group)
                node = self._with_content(node, entity, request)
                if node.content and not isinstance(node.content, ClassBox):
                    # A flame's model encloses its light, so it must cast no shadow.
                    shown.append(replace(node, casts_shadows=has_brushes))
        return shown

    def report_missing(self, files: GameFileSystem) -> None:
        """Report missing models.

        Models of the game's built-in classes are reported only if at least one such model was
        found. Otherwise the game is probably not installed.
        """
        has_game = NameSource.BUILT_IN in self._found.values()
        names = [n for n, by in self._missing.items() if has_game or by is not NameSource.BUILT_IN]
        if names:
            total = len(names) + len(self._found)
            files.report(f"{len(names)} of {total} models not found: {a_few(names)}")

    def _request(self, entity: GameEntity, *, has_brushes: bool) -> _Request | None:
        game = self._game_map.game
        choices = list(self._choices.of(entity, has_brushes=has_brushes))
        names = [choice.name for choice in choices]
        asset = self._assets.collection("" if has_brushes else entity.classname, names)
        if not choices and not asset:
            return None
        choice = None if asset else self._first_found(choices)
        axes = np.eye(3)
        if not has_brushes:
            path = choice.name if choice else "".join(names[:1])
            axes = model_axes(entity, path, game.models, has_matrix=game.entities.has_rotation_key)
        scale = choice.scale if choice and choice.scale else model_scale(entity, game.models)
        return _Request(asset, choice, axes, np.array(scale))

    def _with_content(self, node: Node, entity: GameEntity, request: _Request | None) -> Node:
        game, box = self._game_map.game, self._classes[entity.classname].box
        if request is None:
            return replace(node, content=ClassBox(box)) if box else node
        content: Prop | None = request.asset
        if request.asset or request.choice:
            rotation, scale, shear = _decompose(request.axes, request.scale)
            matrix = transform(rotation, node.matrix[:3, 3])
        if request.choice and not (mode := game.entities.render_mode(entity)).is_hidden:
            content = self._library.model(request.choice, mode, shear, matrix * [*scale, 1])
        if content is None:
            # There is no model to show, so set the empty's display type to a cube. An instanced box
            # mesh could be mistaken for the model.
            half = min((box[3] - box[0]) / 2, (box[4] - box[1]) / 2) if box else 0
            return replace(node, content=ClassBox((-half,) * 3 + (half,) * 3)) if half else node
        x, y, z = scale.tolist()
        is_static = entity.classname in game.lights.static_classes
        casts = not is_static or game.lights.casts_shadows(entity, False)
        return replace(node, matrix=matrix, content=content, scale=(x, y, z), casts_shadows=casts)

    def _first_found(self, choices: Sequence[ModelChoice]) -> ModelChoice | None:
        for choice in choices:
            if self._library.file(choice.path):
                self._found.setdefault(choice.name, choice.name_source)
                return choice
        name = choices[0].name
        if (
            _FILE_NAME.fullmatch(name)
            and self._missing.get(name, NameSource.BUILT_IN) is NameSource.BUILT_IN
        ):
            self._missing[name] = choices[0].name_source
        return None


def _decompose(axes: Floats, scale: Floats) -> tuple[Floats, Floats, Matrix]:
    """Split a 3 by 3 matrix into the object's rotation and scale, and a shear for its mesh."""
    if np.abs(axes.T @ axes - np.eye(3)).max() < 1e-9 and np.linalg.det(axes) > 0:
        return axes, scale, UNSHEARED
    rotation, rest = np.linalg.qr(axes)
    signs = np.where(np.diag(rest) < 0, -1.0, 1.0)
    signs[2] *= np.sign(np.linalg.det(rotation * signs))
    rotation, rest = rotation * signs, rest * signs[:, np.newaxis]
    own = np.diag(rest)
    if np.abs(own).min() < _ROUNDING**2:
        return np.eye(3), scale, UNSHEARED
    shear = np.where(np.abs(rest) < _ROUNDING * np.abs(own).max(), 0, rest) / own[:, np.newaxis]
    np.fill_diagonal(shear, 1)
    own = np.where(np.abs(np.abs(own) - 1) < _ROUNDING, np.sign(own), own)
    return rotation, scale * own, tuple(shear.round(5).ravel().tolist())


def model_collision(
    game_map: EntityTable, nodes: Sequence[Node], surface_types: Sequence[SurfaceType]
) -> Iterator[Node]:
    """Yield a collision node for each solid model, made of the model's own faces."""
    game = game_map.game
    solid = {each.record for each in game_map.in_game if game.collision.has_solid_model(each)}
    compiled = {e.record for e in game_map.in_game if e.classname == game.models.compiled_class}
    stops = np.array([not each.is_passable for each in surface_types], dtype=np.bool_)
    clips = np.array([each.texture.shader.clips_model for each in surface_types], dtype=np.bool_)
    for node in nodes:
        if not (node.entity and isinstance(node.content, Model)):
            continue
        collides = (stops & (node.entity in solid)) | (clips & (node.entity in compiled))
        meshes = (*node.content.meshes, *node.content.clip_meshes)
        if any(collides[list(mesh.surface_types)].any() for mesh in meshes):
            faces = PlacedFaces.join(placed_faces(mesh, node) for mesh in meshes)
            faces = faces.take(np.flatnonzero(collides[faces.surface_types]))
            matrix = transform(None, node.matrix[:3, 3])
            if mesh := _welded(faces, matrix[:3, 3].tolist(), node.entity.line):
                role = Role(Part.MODEL, Faces.COLLISION)
                added = Node(f"{node.name} collision", node.entity, role, matrix, mesh)
                yield replace(added, group=COLLISION, collision=Collision(Content.SOLID))


def _welded(faces: PlacedFaces, origin: list[float], line: int) -> Mesh | None:
    points = faces.polygons.corners - origin
    corners, firsts = weld(points, np.zeros(len(points), dtype=np.int64), WELD_DISTANCE)
    surface = Surface(points[firsts], corners, faces.polygons.starts, faces.surface_types)
    surface = surface.keep_corners(np.not_equal(*surface.edges())).without_loose_vertices()
    if not len(surface):
        return None
    types, slots = np.unique(surface.sources, return_inverse=True)
    none = np.full(len(surface), -1, dtype=np.int64)
    return Mesh(
        positions=surface.vertices,
        box=(*surface.vertices.min(axis=0).tolist(), *surface.vertices.max(axis=0).tolist()),
        corner_vertices=surface.corners,
        face_starts=surface.starts,
        uvs=np.zeros((len(surface.corners), 2)),
        normals=None,
        smooth=np.zeros(len(surface), dtype=np.bool_),
        surface_types=tuple(types.tolist()),
        face_slots=slots,
        sources=FaceSources(none, np.full_like(none, line), none, none),
    )
