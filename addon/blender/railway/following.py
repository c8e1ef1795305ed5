"""Updates what follows a track, whenever Blender has evaluated a change to the scene."""

from collections.abc import Callable, Iterable, Sequence
from threading import Lock
from typing import NamedTuple

from bpy.types import Depsgraph, Object, Scene

from ..curves.probes import is_probing
from ..curves.properties import FOLLOWS
from . import collider_meshes, placed, rides, rows, trains, welds
from .records import TrackReader, erase_records, followed_by, kinds_of

Update = Callable[[Sequence[Object], TrackReader], object]


class Follower(NamedTuple):
    """How to update the objects that have one kind of record."""

    with_track: Update  # For those whose tracks have changed.
    alone: Update = lambda objects, reader: None  # For those that have changed by themselves.


# Rows come last, since they may remove objects.
FOLLOWERS = {
    rides.KIND: Follower(rides.follow_rides, rides.note_moves),
    rides.TRAIN: Follower(trains.follow_trains),
    collider_meshes.KIND: Follower(collider_meshes.follow_colliders, collider_meshes.note_moves),
    placed.KIND: Follower(rows.follow_rows, rows.note_moves),
}
# A weld moves a branch, which may move another. This ends a ring of them that never settles.
MAX_ROUNDS = 16

_busy = Lock()


def follow(scene: Scene, depsgraph: Depsgraph, changed: set[Object], reshaped: set[Object]) -> None:
    """Update the objects in `changed`, and those that follow a track in `changed`.

    `reshaped` has those of them whose geometry has changed, and not only their transform.
    """
    # Evaluating our own changes runs the handler again. The lock makes that inner call do nothing.
    if depsgraph.mode == "VIEWPORT" and not is_probing() and _busy.acquire(blocking=False):
        try:
            # Let Blender finish with this update first. Before 5.3, it can crash later if a handler
            # has its changes evaluated while the last update is still marked as pending.
            depsgraph.update()
            # A record counts as a user of its track, so an object with one user has no followers.
            is_followed = any(each.users > 1 for each in changed)
            followers = [e for e in (scene.objects if is_followed else changed) if e.get(FOLLOWS)]
            # Move the branches first, so that no route is broken when the trains are updated.
            bent, reader = _move_branches(followers, depsgraph, changed, reshaped)
            welds.tie_touching(changed, reshaped, reader)
            _update(followers, reader, changed | bent)
        finally:
            _busy.release()


def _move_branches(
    followers: list[Object], depsgraph: Depsgraph, changed: set[Object], reshaped: set[Object]
) -> tuple[set[Object], TrackReader]:
    """Put ends back on their main lines. Return the curves that this bent, and a current reader."""
    branches, bent = _of_kind(followers, welds.KIND), set[Object]()
    for _ in range(MAX_ROUNDS):
        due = [each for each in branches if each in changed or _follows(each, welds.KIND, changed)]
        reader = TrackReader(depsgraph)
        if not (changed := welds.follow_welds(due, reshaped, reader)):
            break
        reshaped = bent = bent | changed
        depsgraph.update()
    return bent, reader


def _update(followers: list[Object], reader: TrackReader, changed: set[Object]) -> None:
    has_updated = False
    for kind, follower in FOLLOWERS.items():
        own = _of_kind(followers, kind)
        due = [each for each in own if _follows(each, kind, changed)]
        alone = [*changed.intersection(own).difference(due)]
        for update, objects in ((follower.alone, alone), (follower.with_track, due)):
            if objects:
                update(objects, reader)
                has_updated = True
    if has_updated:
        # Blender would evaluate the changes by itself, but without telling its other handlers.
        reader.depsgraph.update()


def _of_kind(objects: Iterable[Object], kind: str) -> list[Object]:
    return [each for each in objects if any(own.startswith(kind) for own in kinds_of(each))]


def _follows(target: Object, kind: str, tracks: set[Object]) -> bool:
    kinds = (each for each in kinds_of(target) if each.startswith(kind))
    return any(not tracks.isdisjoint(followed_by(target, each)) for each in kinds)


def detach(objects: Sequence[Object]) -> int:
    """Stop objects, and the rows that they are in, from following tracks. Return how many."""
    others = [each for each in objects if each.is_editable and set(kinds_of(each)) - {placed.KIND}]
    count = len(others) + rows.detach_rows(objects)
    for each in others:
        erase_records(each, *FOLLOWERS)
        welds.detach_ends(each)
    return count
