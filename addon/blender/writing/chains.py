"""Writes each spline of a curve as a chain of path corners.

A curve with a track width also gets a track: a strip of brushes or patches along the spline.
"""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np
from bpy.types import Object

from ...core.arrays import Floats
from ...core.editors import trenchbroom
from ...core.formats.map.records import Pairs
from ...core.games.entities import PATH_CLASSES
from ...core.identity import Part
from ...core.reload.diff import ObjectEdits
from ...core.writing.context import read_entity, with_exact_keys, with_keys
from ...core.writing.entity_edits import with_origin
from ...core.writing.mesh_brushes import mesh_brushes
from ...core.writing.path_tracks import Line, corners_of, pair_corners, track_mesh, track_patches
from ...core.writing.side_numbers import EntitySpace
from ..curves.properties import TRACK_WIDTH, track_width
from ..rna import name_stem
from .draft import Draft, Written, add_entity
from .map_objects import MapObjects
from .object_data import lines_of, own_curve_digest, texture_for

# This key links a track's entity to its path. Its value is the name of the first path corner.
_TRACK_OF = "_track"
# A point within this many map units of its corner counts as unmoved. This allows for rounding.
_SAME_PLACE = 0.01


def add_curve(target: Object, matrix: Floats, pairs: Pairs, draft: Draft) -> None:
    """Write a new curve. Its keys, `pairs`, go to each chain's first corner, as on import."""
    lines = list(lines_of(target, draft.to_map @ matrix))
    if not lines:
        draft.note(target, "has no spline with a length, and is not written")
        return
    first = len(draft.editor.pairs)
    entity = read_entity(pairs, draft.context)
    name_key = draft.context.game.entities.name_key
    generated = ("classname", "origin", "target", name_key)
    keys = {key: value for key, value in pairs if key.lower() not in generated}
    is_named = entity.link_name and entity.link_name not in draft.context.named
    parent = _parent_keys(pairs)
    corner_pairs = (("classname", entity.classname or PATH_CLASSES[0]), *parent)
    for line in lines:
        chain = [_new_corner(target, point, corner_pairs, draft) for point in corners_of(line)]
        name = {name_key: entity.link_name} if is_named and chain[0] == first else {}
        draft.editor.pairs[chain[0]] = with_exact_keys(draft.editor.pairs[chain[0]], keys | name)
        _link(chain, line.closed, draft)
        _write_track(target, line, chain[0], parent, draft)
    digest = own_curve_digest(target) if len(lines) == 1 else ""
    draft.written.append(Written(target, first, digest=digest))


def write_paths(members: MapObjects, draft: Draft) -> None:
    """Write the user's edits to the curves that were imported from the map's path corners."""
    assert draft.level
    numbers = {entity: index for index, entity in enumerate(draft.source.entities)}
    for linked in draft.level.paths:
        chains = [[numbers[corner.record] for corner in chain] for chain in linked]
        candidates = members.of_entity[chains[0][0]]
        for member in (m for m in candidates if m.record.state.role.part is Part.PATH):
            if member.edits is None:
                draft.context.note(member.record.name, "is deleted, but its corners stay")
            elif member.target.type == "CURVE" and _is_edited(member.edits):
                _write_network(member.target, member.edits.state.matrix, chains, draft)


def _is_edited(edits: ObjectEdits) -> bool:
    is_wider = TRACK_WIDTH in edits.keys and not edits.record.has_own_geometry
    return edits.is_reshaped or is_wider or (edits.is_moved and not edits.state.is_animated)


def _write_network(target: Object, matrix: Floats, chains: list[list[int]], draft: Draft) -> None:
    """Update the corners in `chains`, one chain for each spline, to match the edited curve."""
    editor = draft.editor
    lines = list(lines_of(target, draft.to_map @ matrix))
    # A closed chain repeats its first corner at the end. A ring is a chain without that repeat.
    rings = [chain[:-1] if chain[0] == chain[-1] else chain for chain in chains]
    is_simple = len(lines) == len(chains) == 1 and len(set(rings[0])) == len(rings[0])
    if not is_simple and [len(corners_of(line)) for line in lines] != list(map(len, rings)):
        draft.note(target, "branches, and has gained or lost points, so it is not written")
        return
    matches_curve = not editor.removed.intersection(i for ring in rings for i in ring)
    for line, ring in zip(lines, rings, strict=True):
        old = np.array([draft.game_map.entities[i].origin for i in ring])
        new = corners_of(line)
        first = editor.pairs[ring[0]]
        parent = _parent_keys(first)
        chain = []
        for point, row in zip(new, pair_corners(old, new), strict=True):
            if row is None:
                kind = ("classname", read_entity(first, draft.context).get("classname"))
                chain.append(_new_corner(target, point, (kind, *parent), draft))
                continue
            chain.append(ring[row])
            now = read_entity(editor.pairs[ring[row]], draft.context).origin
            if np.abs(point - old[row]).max() > _SAME_PLACE:
                editor.pairs[ring[row]] = with_origin(editor.pairs[ring[row]], point, draft.context)
            elif np.abs(point - now).max() > _SAME_PLACE and is_simple:
                matches_curve = False  # The user has moved the corner's empty instead.
        was_closed = ring != chains[0]
        if is_simple and (chain != ring or line.closed != was_closed):
            editor.removed.update(set(ring) - set(chain))
            _link(chain, line.closed, draft)
        _write_track(target, line, chain[0], parent, draft)
    if matches_curve:
        draft.written.append(Written(target, chains[0][0], digest=own_curve_digest(target)))


def _parent_keys(pairs: Pairs) -> Pairs:
    return tuple(pair for pair in pairs if pair[0] in trenchbroom.PARENT_KEYS)


def _new_corner(target: Object, point: Floats, pairs: Pairs, draft: Draft) -> int:
    # Reduce the name to ASCII: Blender's default for a curve is "BézierCurve".
    letters = unicodedata.normalize("NFKD", name_stem(target.name).removesuffix(" path"))
    stem = "_".join(re.findall("[a-z0-9]+", letters.lower().encode("ascii", "ignore").decode()))
    stem = stem.rstrip("0123456789_") or "path"
    name = (draft.context.game.entities.name_key, draft.editor.unused(f"{stem}_"))
    return draft.editor.add_entity(with_origin((*pairs, name), point, draft.context))


def _link(chain: Sequence[int], closed: bool, draft: Draft) -> None:
    """Make each corner of a chain target the next."""
    pairs, key = draft.editor.pairs, draft.context.game.entities.name_key
    if closed and not read_entity(pairs[chain[0]], draft.context).link_name:
        pairs[chain[0]] = with_keys(pairs[chain[0]], {key: draft.editor.unused("corner")})
    names = [read_entity(pairs[index], draft.context).link_name for index in chain]
    for index, following in zip(chain, [*names[1:], names[0] if closed else None], strict=True):
        pairs[index] = with_keys(pairs[index], {"target": following})


def _write_track(target: Object, line: Line, corner: int, parent: Pairs, draft: Draft) -> None:
    """Write the brushes or patches along a path, replacing any from an earlier export."""
    context, editor = draft.context, draft.editor
    name = read_entity(editor.pairs[corner], context).link_name
    if draft.tracks == "NONE":
        return
    entities = draft.game_map.entities
    earlier = [i for i, each in enumerate(entities) if name and each.get(_TRACK_OF) == name]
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
    pairs = (("classname", context.game.writing.brush_class), (_TRACK_OF, name), *parent)
    if texts:
        add_entity(editor.pairs[earlier[0]] if earlier else pairs, draft, texts)
