"""Describes a level's curves for Godot's import script, and makes each ride one animation."""

from collections import defaultdict

import numpy as np

from ...arrays import Floats, cross
from ...curves.beziers import bezier_of, divided, sample_places
from ...curves.frames import frames_at
from ...curves.tracks import Track, rungs_of
from ...formats.gltf import Y_UP, Gltf, Json
from ..bodies import drop_animations
from ..scene import EngineScene, SceneRide
from ..tree import NodeTree
from .project import hint

# A track's box is grown by this fraction of its width, so that a flat one has a volume.
_BOX_MARGIN = 0.05
# How far Godot's up vector may drift between two points of a path.
_MAX_DRIFT = np.radians(1)


def add_paths(tree: NodeTree, scene: EngineScene) -> None:
    """Store each curve on its object's node. The import script makes a Path3D of it."""
    paths, junctions = defaultdict(list), defaultdict(list)
    for junction in scene.junctions:
        junctions[junction.track].append(junction._asdict())
    for each in (each for each in scene.curves if each.owner in tree.of_object):
        path = _path(each.track)
        if each.is_track:
            path["ribbon"] = _ribbon(each.track) | {"junctions": junctions[each.track.name]}
        paths[tree.of_object[each.owner]].append(path)
    for index, own in paths.items():
        hint(tree.nodes[index], paths=own)


def _y_up(vectors: Floats) -> Floats:
    return np.asarray((vectors @ Y_UP[:3, :3].T).round(6) + 0.0)


def _path(track: Track) -> Json:
    """Describe a Curve3D: each point's position from `origin`, its handles' offsets, and its up."""
    spline = track.spline
    # Godot's up vector drifts from level where a curve both climbs and bends. It is set right at
    # each point, so such a segment needs more points.
    tangents = frames_at(spline, *sample_places(spline)).tangents.reshape(len(spline.local), -1, 3)
    drifts = np.abs(tangents[:, 1:, 2] * cross(tangents[:, :-1], tangents[:, 1:])[..., 2])
    stretches = divided(spline, drifts.sum(axis=1) / _MAX_DRIFT)
    bezier = bezier_of([stretches])
    points = bezier.positions[:, np.newaxis]
    handles = np.stack([bezier.handles_left, bezier.handles_right], axis=1) - points
    handles[0, 0] = handles[-1, 0] if track.closed else handles[0, 0]
    rows = np.hstack([points - track.origin, handles * (track.handles is not None)])
    firsts = (stretches.middles - stretches.steps / 2).tolist()
    return {
        "origin": _y_up(track.origin).tolist(),
        "points": _y_up(rows[: len(rows) - track.closed]).reshape(-1, 9).tolist(),
        "closed": track.closed,
        "distances": np.round([*map(spline.along, firsts), spline.length], 6).tolist(),
        "ups": _y_up(bezier.ups).tolist(),
    }


def _ribbon(track: Track) -> Json:
    """Describe a track for brushwork_tracks.gd."""
    rungs = rungs_of(track)
    points, lefts = _y_up(rungs.points - track.origin), _y_up(rungs.lefts)
    arms = lefts * rungs.widths[:, np.newaxis] / 2
    borders, margin = np.vstack([points + arms, points - arms]), _BOX_MARGIN * rungs.widths.max()
    low, high = borders.min(axis=0) - margin, borders.max(axis=0) + margin
    rows = np.column_stack([rungs.distances, points, _y_up(rungs.tangents), lefts, rungs.widths])
    return {
        "name": track.name,
        "closed": track.closed,
        "rungs": rows.round(6).ravel().tolist(),
        "box": [low.tolist(), ((high - low) * bool(margin)).tolist()],
    }


def join_rides(gltf: Gltf, tree: NodeTree, scene: EngineScene) -> None:
    """Replace the animations of each train's vehicles with one for the whole train."""
    for ride in scene.rides:
        nodes = {tree.of_object[name] for name in ride.objects if name in tree.of_object}
        found = [
            (channel["target"], animation["samplers"][channel["sampler"]])
            for animation in gltf.items("animations")
            for channel in animation["channels"]
            if channel["target"].get("node") in nodes
        ]
        # An object that has several actions has an animation for each. The active one is first.
        unique = {(t["node"], t["path"]): (t, sampler) for t, sampler in reversed(found)}
        if not unique:
            continue
        drop_animations(gltf, nodes)
        targets, samplers = zip(*reversed(unique.values()), strict=True)
        animation = {
            "name": f"{ride.objects[0]} ride{'-loop' * bool(ride.lap_seconds)}",
            "samplers": [_one_lap(gltf, each, ride) for each in samplers],
            "channels": [{"sampler": n, "target": target} for n, target in enumerate(targets)],
        }
        gltf.add("animations", animation)


def _one_lap(gltf: Gltf, sampler: Json, ride: SceneRide) -> Json:
    """Make a closed ride start at once, and end exactly where it began."""
    if not ride.lap_seconds:
        return sampler
    times, values = gltf.array(sampler["input"]), gltf.array(sampler["output"])
    times = times - times[0]
    kept = int((times < np.float32(ride.lap_seconds)).sum())
    times = np.vstack([times[:kept], [[ride.lap_seconds]]]).astype(np.float32)
    return sampler | {
        "input": gltf.add_array(times, has_bounds=True),
        "output": gltf.add_array(np.vstack([values[:kept], values[:1]])),
    }
