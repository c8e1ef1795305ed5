"""Imports the brushes of the map that a `misc_external_map` names, as ericw-tools does.

Only brushes are taken, from all of that map's entities. So external maps cannot nest or form a
loop.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from ...arrays import Floats
from ...files.disk import GameFile
from ...files.file_system import GameFileSystem
from ...formats.map.reader import map_of
from ...formats.map.records import Entity, MapFile
from ...games.entities import GameEntity
from ...geometry.rotations import euler, transform
from ...paths import path_parts
from ...problems import BrushworkError, DamageError, Problem
from ..nodes import Mesh, Model, Node

EXTERNAL_CLASS, _KEY = "misc_external_map", "_external_map"
_PROBLEMS_PER_MAP = 5

# A function that takes a map with a single entity, and returns its drawn meshes and problems.
MeshMaker = Callable[[MapFile], tuple[list[Mesh], list[Problem]]]


def external_pose(entity: GameEntity) -> tuple[Floats, Floats]:
    """Return the rotation and the scale of a `misc_external_map`."""
    angles = entity.vector(f"{_KEY}_angles")
    rotation = euler(0, entity.number(f"{_KEY}_angle"), 0) if angles is None else euler(*angles)
    numbers = entity.numbers(f"{_KEY}_scale")
    scale = numbers[:3] if len(numbers) >= 3 else (numbers[:1] or [1.0]) * 3
    return rotation, np.array([each or 1.0 for each in scale])


class ExternalMaps:
    def __init__(self, files: GameFileSystem, make_meshes: MeshMaker) -> None:
        self._files, self._make_meshes = files, make_meshes
        self._model = cache(self._build)

    def add_to(self, nodes: Sequence[Node], entities: Sequence[GameEntity]) -> list[Node]:
        own = {each.record: each for each in entities if each.classname == EXTERNAL_CLASS}
        return [
            self._with_model(node, own[node.entity])
            if node.entity in own and not node.content
            else node
            for node in nodes
        ]

    def _with_model(self, node: Node, entity: GameEntity) -> Node:
        path = entity.get(_KEY)
        if not path_parts(path):
            return node
        pairs = [("classname", entity.get(f"{_KEY}_classname") or "func_group")]
        pairs += [pair for pair in entity.record.pairs if pair[0].startswith(("_phong", "alpha"))]
        rotation, scale = external_pose(entity)
        x, y, z = scale.tolist()
        return replace(
            node,
            content=self._model(path, tuple(pairs)),
            matrix=transform(rotation, entity.origin),
            scale=(x, y, z),
        )

    def _build(self, path: str, pairs: tuple[tuple[str, str], ...]) -> Model | None:
        files, own = self._files, self._files.map_file
        file = files.referred_to(own, path)
        if file is None:
            files.report(f"the external map {path} {files.why_not_read(own, path)}")
        elif file.label.lower() == own.label.lower():
            files.report(f"the external map {path} is this map itself, and is left out")
        else:
            with files.reporting_errors(file.label):
                meshes = self._meshes(file, pairs)
                return Model("/".join(path_parts(path)), tuple(meshes)) if meshes else None
        return None

    def _meshes(self, file: GameFile, pairs: tuple[tuple[str, str], ...]) -> list[Mesh]:
        try:
            source = map_of(file.read(), "it")
            merged = replace(
                source,
                entities=(Entity(0, pairs),),
                brushes=replace(source.brushes, entities=np.zeros_like(source.brushes.entities)),
                patches=tuple(replace(patch, entity=0) for patch in source.patches),
            )
            meshes, problems = self._make_meshes(merged)
        except DamageError:
            raise
        except BrushworkError as error:
            raise DamageError(f"is left out: {error}") from error
        if any(entity.classname == EXTERNAL_CLASS for entity in source.entities):
            self._files.report(
                f"{file.label} has external maps of its own: as in the compiler, they are left out"
            )
        for problem in [*source.problems, *problems][:_PROBLEMS_PER_MAP]:
            self._files.report(problem.describe(file.label))
        return meshes
