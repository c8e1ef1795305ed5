"""Builds the collision shapes that stop the player, and the volumes of triggers and liquids."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...arrays import Bools, Floats, Ints, marked, run_heads
from ...games.contents import VOLUMES, Content
from ...geometry.surfaces import Surface
from ...identity import Faces, Part, Role
from ...materials.surface_types import SurfaceType
from ...options import ImportOptions
from ...problems import Problem, ProblemKind
from ..entities.game_map import EntityTable, GameMap
from ..entities.outliner import COLLISION, VOLUME_SHAPES
from ..entities.pivots import Pivots
from ..nodes import Collision, Node
from .contents import Contents
from .csg import CrowdingError, CsgPriority, joined, outer_surface, unite
from .faces import FaceTable, cut_meshes
from .hulls import BrushHulls

_NOTHING = Content.MIST
_BLOCKING = (Content.CLIP, Content.SKY, Content.SOLID)
# In a game with shaders, a brush's content is the first in this list that any of its sides has, as
# in q3map2.
_PRECEDENCE = np.array(
    [
        *(Content.LAVA, Content.SLIME, Content.WATER, Content.MIST, Content.CLIP, Content.TRIGGER),
        *(Content.ORIGIN, Content.HINT, Content.SKY, Content.WINDOW, Content.SOLID),
    ]
)


class CollisionBrushes(NamedTuple):
    """The convex solids that a level's collision is made of, whichever file they come from."""

    hulls: BrushHulls
    faces: FaceTable  # The solids' faces before CSG, in the same order as in `hulls`.
    surface_types: Sequence[SurfaceType]
    # For each solid:
    entities: Ints
    kinds: Ints  # Its `Content`, unless its entity's class has another.
    lines: Ints


def map_collision(
    game_map: GameMap, hulls: BrushHulls, contents: Contents, solids: Surface
) -> CollisionBrushes:
    """Decide what each of a map's brushes is to the player. `solids` has their faces before CSG."""
    source = game_map.source
    brushes, entities = source.sides.brushes, source.brushes.entities
    if game_map.game.has_shaders:
        ranks = np.full(len(entities), len(_PRECEDENCE) - 1)
        np.minimum.at(ranks, brushes, np.argsort(_PRECEDENCE)[contents.side_collision])
        kinds = _PRECEDENCE[ranks]
    else:
        has_wall = marked(brushes[contents.side_collision != Content.HINT], len(entities))
        kinds = np.where(has_wall, contents.kinds, _NOTHING)
    kinds[kinds == Content.WINDOW] = Content.SOLID
    kinds[(kinds == Content.TRIGGER) & game_map.layers.is_world[entities]] = _NOTHING
    faces = FaceTable.of_sides(solids, source, contents.side_types)
    lines = source.brushes.lines
    return CollisionBrushes(hulls, faces, contents.surface_types, entities, kinds, lines)


def solid_patches(patches: FaceTable, contents: Contents) -> FaceTable:
    """Select the faces of a map's patches whose shaders stop the player."""
    kinds = contents.patch_collision[patches.primitives - len(contents.kinds)]
    return patches.take(np.flatnonzero(np.isin(kinds, (*_BLOCKING, Content.WINDOW))))


class CollisionShapes:
    def __init__(self, table: EntityTable, brushes: CollisionBrushes, pivots: Pivots) -> None:
        self._table, self._brushes, self._pivots = table, brushes, pivots
        self._forced_contents = _entity_contents(table)
        kinds, forced = brushes.kinds, self._forced_contents[brushes.entities]
        kinds = np.where((forced >= 0) & (kinds != Content.ORIGIN), forced, kinds)
        self._kinds = np.where(brushes.hulls.is_solid, kinds, _NOTHING)
        self.problems: list[Problem] = []

    def nodes(self, patches: FaceTable | None, options: ImportOptions) -> list[Node]:
        """Make an object for each collision shape. `patches` are the solid ones."""
        layers, kinds = self._table.layers, self._kinds
        own = np.arange(len(layers.bodies), dtype=np.int64)
        owners = layers.bodies if options.split == "WORLD" else own
        is_hull = np.isin(kinds, (*_BLOCKING, *VOLUMES))
        faces = self._brushes.faces.take(np.empty(0, np.int64))
        if options.collision == "MESH":
            united = self._united(np.flatnonzero(np.isin(kinds, _BLOCKING)))
            if united is not None:
                faces, is_hull = self._faces_of(united), np.isin(kinds, VOLUMES)
        if patches:
            is_solid = self._forced_contents[patches.entities] < 0
            faces = faces.join(patches.take(np.flatnonzero(is_solid)))
        nodes = list(self._meshes(faces, layers.bodies if options.collision == "MESH" else owners))
        rows = np.flatnonzero(is_hull[self._brushes.hulls.brushes])
        return nodes + list(self._convex_hulls(rows, owners))

    def _united(self, brushes: Ints) -> Surface | None:
        """Return the outer surface of the brushes' CSG union, or None if it would take too long.

        The world and each brush entity are united separately. Where a drawn face overlaps a tool
        face such as clip, the drawn face is kept.
        """
        hulls, csg_groups = self._brushes.hulls, self._table.layers.bodies[self._brushes.entities]
        ranks = np.argsort(np.argsort(self._is_drawn(), kind="stable"))
        solid = np.full(len(csg_groups), Content.SOLID, dtype=np.int64)
        priority = CsgPriority(csg_groups, solid, solid > 0, ranks)
        try:
            fragments, faces = unite(hulls, priority, brushes)
        except CrowdingError as error:
            message = "so many brushes cross here that the collision is made of their hulls"
            line = int(self._brushes.lines[error.brush])
            self.problems.append(Problem(line, message, kind=ProblemKind.GEOMETRY))
            return None
        return outer_surface(joined(fragments, faces, hulls, priority), hulls, priority)

    def _is_drawn(self) -> Bools:
        is_tool = np.array([each.tool for each in self._brushes.surface_types], dtype=np.bool_)
        return ~is_tool[self._brushes.faces.surface_types]

    def _meshes(self, faces: FaceTable, owners: Ints) -> Iterator[Node]:
        labels = owners[faces.entities]
        order = np.argsort(labels, kind="stable")
        heads = np.flatnonzero(run_heads(labels[order]))
        entities = labels[order[heads]]
        origins = self._pivots.entities[entities]
        for node in self._nodes(faces.take(order), heads, entities, origins):
            yield replace(node, name=f"{node.name} collision", collision=Collision(Content.SOLID))

    def _convex_hulls(self, rows: Ints, owners: Ints) -> Iterator[Node]:
        """Make a convex collision shape for each brush, with the texture that the player walks on.

        That texture is taken from the drawn face that points most nearly upward.
        """
        hulls, faces, pivots = self._brushes.hulls, self._brushes.faces.take(rows), self._pivots
        heads = np.flatnonzero(run_heads(faces.primitives))
        heights = hulls.planes.normals[rows, 2] + 4 * self._is_drawn()[rows]
        types = faces.surface_types[np.lexsort((-heights, faces.primitives))[heads]]
        faces = replace(faces, surface_types=types.repeat(np.diff(heads, append=len(rows))))
        brushes, entities = faces.primitives[heads], owners[faces.entities[heads]]
        is_world = self._table.layers.is_world[entities, np.newaxis]
        centres = (hulls.lows[brushes] + hulls.highs[brushes]) / 2
        origins = np.where(is_world, centres, pivots.entities[entities])
        nodes = self._nodes(faces, heads, entities, origins)
        for node, brush, surface in zip(nodes, brushes.tolist(), types.tolist(), strict=True):
            kind = Content(self._kinds[brush])
            yield replace(
                node,
                name=f"{node.name} brush {brush} collision",
                role=Role(Part.BRUSH, Faces.COLLISION),
                primitive=brush,
                group=VOLUME_SHAPES if kind in VOLUMES else COLLISION,
                collision=Collision(kind, self._brushes.surface_types[surface].texture.name),
                has_origin=False,
            )

    def _nodes(self, faces: FaceTable, heads: Ints, entities: Ints, origins: Floats) -> list[Node]:
        """Split the faces into meshes. `heads` has the index of each mesh's first face."""
        matrices = np.tile(np.eye(4), (len(heads), 1, 1))
        matrices[:, :3, 3] = origins
        counts = np.diff(heads, append=len(faces.entities))
        plain = replace(faces, uvs=0 * faces.uvs, smooth=np.zeros_like(faces.smooth))
        meshes = cut_meshes(plain, counts, matrices)
        owners = [self._table.entities[index] for index in entities.tolist()]
        role = Role(Part.MESH, Faces.COLLISION)
        return [
            Node(owner.name, owner.record, role, matrix, mesh, COLLISION)
            for owner, matrix, mesh in zip(owners, matrices, meshes, strict=True)
        ]

    def _faces_of(self, surface: Surface) -> FaceTable:
        """Make the table for a surface whose `sources` are brush sides."""
        own = self._brushes.faces
        rows = np.searchsorted(own.sides, surface.sources)
        columns = (each[rows] for each in (own.surface_types, own.entities, own.brushes, own.lines))
        return FaceTable.plain(surface, *columns)


def _entity_contents(table: EntityTable) -> Ints:
    """For each entity, return the `Content` that its brushes have for collision.

    A trigger's brushes, for example, are triggers whatever their textures. The value is -1 if the
    entity leaves it to the textures.
    """
    kinds: Sequence[Content | None] = [
        _NOTHING if is_omitted else table.game.collision.content_of(entity)
        for entity, is_omitted in zip(table.entities, table.layers.is_omitted, strict=True)
    ]
    return np.array([-1 if kind is None else kind for kind in kinds], dtype=np.int64)
