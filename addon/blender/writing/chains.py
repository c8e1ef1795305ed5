"""Writes curves: each spline as a chain of path corners, and its track."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...core.arrays import Floats
from ...core.editors import trenchbroom
from ...core.formats.map.records import Pairs
from ...core.games.entities import PATH_CLASSES
from ...core.identity import Part
from ...core.level.entities.paths import path_networks
from ...core.reload.diff import ObjectEdits
from ...core.writing.brushes import mesh_brushes
from ...core.writing.context import read_entity, with_keys
from ...core.writing.paths import Line, corners_of, pair_corners, track_mesh, track_patches
from ...core.writing.placement import moved
from ...core.writing.sides import EntitySpace
from ..curves.properties import TRACK_WIDTH, track_width
from ..reload.transforms import editor_matrix
from ..rna import name_stem
from .draft import Draft, Written
from .map_objects import MapObjects
from .naming import named
from .reading import lines_of, own_digest, texture_for

# On a track's entity: the name of its chain's first corner.
_TRACK_OF = "_track"
_SAME_PLACE = 0.01


def add_curve(target: Any, matrix: Floats, home: Pairs, draft: Draft) -> None:
    """`home` has the keys for its layer or group."""
    lines, first = _lines(target, matrix, draft), len(draft.editor.pairs)
    if not lines:
        draft.note(target, "has no spline with a length, and is not written")
        return
    for line in lines:
        chain = [
            _new_corner(target, point, (("classname", PATH_CLASSES[0]), *home), draft)
            for point in corners_of(line)
        ]
        _link(chain, line.closed, draft)
        _write_track(target, line, chain[0], home, draft)
    draft.written.append(
        Written(target, first, digest=own_digest(target, draft, None) if len(lines) == 1 else "")
    )


def write_paths(members: MapObjects, draft: Draft) -> None:
    """What the user has done to the curves of a map's own paths."""
    assert draft.level
    graph, numbers = draft.level.paths, {e: i for i, e in enumerate(draft.source.entities)}
    for chains in path_networks(graph):
        chains = [[numbers[graph.corners[corner]] for corner in chain] for chain in chains]
        for member in (
            m for m in members.of_entity[chains[0][0]] if m.record.state.role.part is Part.PATH
        ):
            if member.edits is None:
                draft.context.note(member.record.name, "is deleted, but its corners stay")
            elif member.target.type == "CURVE" and _is_edited(member.edits, members):
                _write_network(member.target, chains, draft)


def _is_edited(edits: ObjectEdits, members: MapObjects) -> bool:
    move = members.move_of(edits)
    is_wider = TRACK_WIDTH in edits.keys and not edits.record.has_own_geometry
    return move.is_reshaped or is_wider or not move.is_still


def _write_network(target: Any, chains: list[list[int]], draft: Draft) -> None:
    lines, editor = _lines(target, editor_matrix(target), draft), draft.editor
    rings = [chain[: -1 if chain[0] == chain[-1] else None] for chain in chains]
    is_simple = len(lines) == len(chains) == 1 and len(set(rings[0])) == len(rings[0])
    if not is_simple and [len(corners_of(line)) for line in lines] != list(map(len, rings)):
        draft.note(target, "branches, so only moves of its points are written, and it has others")
        return
    is_followed = not editor.removed.intersection(i for ring in rings for i in ring)
    for line, ring in zip(lines, rings, strict=True):
        old, new = np.array([draft.game_map.entities[i].origin for i in ring]), corners_of(line)
        first = editor.pairs[ring[0]]
        home = tuple(pair for pair in first if pair[0] in trenchbroom.PARENT_KEYS)
        chain = []
        for point, row in zip(new, pair_corners(old, new), strict=True):
            if row is None:
                kind = ("classname", read_entity(first, draft.context).get("classname"))
                chain.append(_new_corner(target, point, (kind, *home), draft))
                continue
            chain.append(ring[row])
            now = read_entity(editor.pairs[ring[row]], draft.context).origin
            if np.abs(point - old[row]).max() > _SAME_PLACE:
                editor.pairs[ring[row]] = moved(editor.pairs[ring[row]], point, draft.context)
            elif np.abs(point - now).max() > _SAME_PLACE and is_simple:
                is_followed = False  # The corner's own empty has been moved.
        if is_simple and (chain != ring or line.closed != (ring != chains[0])):
            editor.removed.update(set(ring) - set(chain))
            _link(chain, line.closed, draft)
        _write_track(target, line, chain[0], home, draft)
    if is_followed:
        draft.written.append(Written(target, chains[0][0], digest=own_digest(target, draft, None)))


def _lines(target: Any, matrix: Floats, draft: Draft) -> list[Line]:
    return list(lines_of(target, draft.to_map @ matrix))


def _new_corner(target: Any, point: Floats, pairs: Pairs, draft: Draft) -> int:
    # Blender calls its own curves "BézierCurve".
    letters = unicodedata.normalize("NFKD", name_stem(target.name).removesuffix(" path"))
    stem = "_".join(re.findall("[a-z0-9]+", letters.lower().encode("ascii", "ignore").decode()))
    stem = stem.rstrip("0123456789_") or "path"
    name = (draft.context.game.entities.name_key, draft.editor.unused(f"{stem}_"))
    return draft.editor.add_entity(moved((*pairs, name), point, draft.context))


def _link(chain: Sequence[int], closed: bool, draft: Draft) -> None:
    pairs, key = draft.editor.pairs, draft.context.game.entities.name_key
    if closed and not read_entity(pairs[chain[0]], draft.context).link_name:
        pairs[chain[0]] = with_keys(pairs[chain[0]], {key: draft.editor.unused("corner")})
    names = [read_entity(pairs[index], draft.context).link_name for index in chain]
    for index, following in zip(chain, [*names[1:], names[0] if closed else None], strict=True):
        pairs[index] = with_keys(pairs[index], {"target": following})


def _write_track(target: Any, line: Line, corner: int, home: Pairs, draft: Draft) -> None:
    """In place of the one that was written for this chain before."""
    context, editor = draft.context, draft.editor
    name = read_entity(editor.pairs[corner], context).link_name
    if draft.tracks == "NONE":
        return
    earlier = [
        i for i, each in enumerate(draft.game_map.entities) if name and each.get(_TRACK_OF) == name
    ]
    editor.removed.update(earlier)
    if not track_width(target):
        return
    texture = texture_for(target.active_material, draft)
    if draft.tracks == "PATCHES" and context.game.writing.has_patches:
        texts = list(track_patches(line, texture, context))
    else:
        if draft.tracks == "PATCHES":
            draft.note(target, "has a track of brushes, since this game has no patches")
        texts = mesh_brushes(track_mesh(line, texture), target.name, EntitySpace(), context)
    pairs = (("classname", context.game.writing.brush_class), (_TRACK_OF, name), *home)
    if texts:
        editor.add_entity(
            named(editor.pairs[earlier[0]] if earlier else pairs, draft, has_brushes=True), texts
        )
