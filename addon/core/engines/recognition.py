"""Recognises the objects of an earlier export in the next one.

This is the reload's matching, with one more clue. A level editor leaves a moved entity where it was
in the file, so the file's order tells a moved entity from a new one that replaces a deleted one.
"""

import math
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from itertools import pairwise

from ..editors import trenchbroom
from ..formats.map.records import Entity, Pairs
from ..identity import Part, Role
from ..reload.manifest import MapState, ObjectRecord, Triple
from ..reload.object_matcher import NEAR, match

# The role of an object that the user made in Blender. Its state's `label` is its name there.
USERS_OWN = Role(Part.EMPTY, name="own")
# The keys that say only where an entity is, and so cannot tell it from others of its class.
_PLACING_KEYS = ("classname", "origin", "angle", "angles", "mangle", *trenchbroom.PARENT_KEYS)


def state_of(
    role: Role,
    pairs: Pairs | None,
    centre: Triple,
    reach: float = 0,
    points: int = 0,
    label: str = "",
) -> MapState:
    """Make a state that has only the fields by which an object is recognised."""
    return MapState(role, pairs, centre, reach, points, label, "", centre, centre, {}, "")


def recognise(before: Sequence[ObjectRecord], after: Sequence[ObjectRecord]) -> dict[int, int]:
    """Pair the records of two exports. Returns {new index: old index}.

    A record's `line` gives its place in the file's order, and is 0 if it has none. An old record
    that `is_aside` was deleted before the earlier export, and is matched only if it has come back.
    """
    olds, news = (
        [index for index, record in enumerate(records) if record.state.role != USERS_OWN]
        for records in (before, after)
    )
    found = _in_file_order(before, after, _matched(before, after, olds, news))
    # The user's own object is known by its name, or after a renaming by its mesh and its place.
    clues: tuple[Callable[[MapState], Hashable], ...] = (
        lambda state: state.label,
        lambda state: (state.pairs, state.centre),
    )
    for clue in clues:
        taken = set(found.values())
        waiting = {
            clue(record.state): index
            for index, record in enumerate(before)
            if record.state.role == USERS_OWN and index not in taken
        }
        for index, record in enumerate(after):
            if index not in found and clue(record.state) in waiting:
                found[index] = waiting.pop(clue(record.state))
    return found


def _matched(
    before: Sequence[ObjectRecord], after: Sequence[ObjectRecord], olds: list[int], news: list[int]
) -> dict[int, int]:
    """Run the reload's matching on the records at the indices `olds` and `news`."""
    olds.sort(key=lambda index: before[index].line)
    news.sort(key=lambda index: after[index].line)
    indices = {id(before[index]): index for index in olds}
    records = match([before[index] for index in olds], [after[index].state for index in news])
    return {new: indices[id(old)] for new, old in zip(news, records, strict=True) if old}


def _in_file_order(
    before: Sequence[ObjectRecord], after: Sequence[ObjectRecord], found: dict[int, int]
) -> dict[int, int]:
    """Match the doubtful objects again, each between the same two certain ones in the file.

    If the certain ones have changed their order, the order is no clue. A doubtful pair of `found`
    then stays unless it differs in both its keys and its place.
    """
    keys = [_own_keys(record.state) for record in before]
    counts = Counter(keys)
    certain = {
        new: old
        for new, old in found.items()
        for was, now in [(before[old], after[new])]
        if not (was.line and now.line)
        or (was.state.centre == now.state.centre and not was.is_aside)
        or "" != _name_of(was.state) == _name_of(now.state)
        or (keys[old] == _own_keys(now.state) and keys[old][-1] and counts[keys[old]] == 1)
    }
    lines = sorted(
        (before[old].line, after[new].line)
        for new, old in certain.items()
        if before[old].line and after[new].line and not before[old].is_aside
    )
    if any(first[1] > second[1] for first, second in pairwise(lines)):
        return {
            new: old
            for new, old in found.items()
            if new in certain
            or keys[old] == _own_keys(after[new].state)
            or math.dist(before[old].state.centre, after[new].state.centre) <= NEAR
        }
    gaps: dict[int, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    for side, (records, known) in enumerate(((before, {*certain.values()}), (after, {*certain}))):
        bounds = [pair[side] for pair in lines]
        for index, record in enumerate(records):
            if record.line and index not in known and not record.is_aside:
                gaps[bisect_left(bounds, record.line)][side].append(index)
    for gap, (olds, news) in gaps.items():
        pairs = _matched(before, after, olds, news)
        taken = set(pairs.values())
        olds, news = [i for i in olds if i not in taken], [i for i in news if i not in pairs]
        certain |= pairs | _altered(before, after, olds, news, is_at_end=gap == len(lines))
    # A deleted entity has come back only if no living one can have been moved to its place.
    return {new: old for new, old in found.items() if before[old].is_aside} | certain


def _altered(
    before: Sequence[ObjectRecord],
    after: Sequence[ObjectRecord],
    olds: list[int],
    news: list[int],
    *,
    is_at_end: bool,
) -> dict[int, int]:
    """Pair the entities of one stretch of the file that were both moved far and given other keys.

    An editor adds new entities at the file's end, so there only their placing keys may differ.
    """
    kinds: dict[Hashable, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    for side, (records, indices) in enumerate(((before, olds), (after, news))):
        for index in indices:
            state = records[index].state
            keys = _own_keys(state)
            if state.pairs and not state.role.is_primitive:
                kinds[keys if is_at_end else keys[:2]][side].append(index)
    return {
        new: old
        for firsts, seconds in kinds.values()
        if len(firsts) == len(seconds)
        for old, new in zip(firsts, seconds, strict=True)
        if not (_name_of(before[old].state) and _name_of(after[new].state))
    }


def _own_keys(state: MapState) -> tuple[Role, str, frozenset[tuple[str, str]]]:
    """Return an object's role, its class, and the keys that may set it apart within that class."""
    entity = Entity(0, state.pairs or ())
    others = frozenset(pair for pair in entity.pairs if pair[0].lower() not in _PLACING_KEYS)
    return state.role, entity.classname, others


def _name_of(state: MapState) -> str:
    return Entity(0, state.pairs or ()).given_name
