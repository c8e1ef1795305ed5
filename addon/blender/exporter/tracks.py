"""Reads a scene's tracks, junctions and rides for a game, and writes a track network's file."""

from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from bpy.types import Object, Scene

from ...core.curves.junctions import Junctions
from ...core.curves.network import TrackNetwork, named_junctions
from ...core.curves.tracks import Track, track_of
from ...core.curves.world_curves import WorldSpline
from ...core.engines.scene import NO_COLLISION, SOLID, Body, SceneCurve, SceneRide, Shape
from ...core.geometry.rotations import transform
from ...core.problems import BrushworkError
from ..curves.hits import CurveInstance
from ..curves.instances import are_valid_transforms
from ..curves.properties import is_track, junction_tolerance
from ..curves.scene import SceneCurves
from ..railway.collider_meshes import made_from, source_of
from ..railway.rides import lap_frames, trains_among
from ..rna import frame_rate
from ..stored import COLLISION
from .folders import Folders
from .staged_files import move_into_place, staged_file, staging_folder

# The key that names a collision body's track.
TRACK_KEY = "map_track"


class SceneTracks:
    """The splines of a scene's curves as named tracks, and their junctions."""

    def __init__(self, scene: Scene, rendered: Container[Object] | None = None) -> None:
        """Read the curves that the objects in `rendered` show, or else all that are visible."""
        self._scene, self._curves = scene, SceneCurves(live=True)
        self._curves.update(bpy.context.evaluated_depsgraph_get())
        self.curves: list[SceneCurve] = []
        self._of_instance: dict[CurveInstance, list[Track]] = defaultdict(list)
        names: dict[WorldSpline, str] = {}
        instances, taken = self._instances(rendered), set[str]()
        data: Any = bpy.data.curves
        profiles = {each.bevel_object for each in data} | {each.taper_object for each in data}
        for instance in instances:
            geometry, curve = instance.collider.geometry, instance.curve
            is_line = is_track(curve) and not geometry.filled and curve not in profiles
            width = (geometry.ribbon_width or self._curves.drawn_width(instance)) if is_line else 0
            for spline in map(instance.spline, instance.world.drawn_splines):
                track = track_of(_new_name(instance, spline, taken), spline, width)
                self.curves.append(SceneCurve(track, instance.selectable.name, is_line))
                if is_line:
                    names[spline] = track.name
                    self._of_instance[instance].append(track)
        finder = Junctions.among(list(names), junction_tolerance(scene))
        self.junctions = named_junctions(finder, names)

    def _instances(self, rendered: Container[Object] | None) -> list[CurveInstance]:
        found = [each for each in self._curves.instances if self._curves.instance(each.key)]
        if rendered is not None:
            shown = {each.curve for each in found if not each.instancer}
            hidden = (e for e in self._scene.objects if e.type == "CURVE" and e not in shown)
            hidden = (e for e in hidden if are_valid_transforms(np.array(e.matrix_world)))
            found += [self._curves.hidden_instance(each) for each in hidden if each in rendered]
            # A game has no use for a path along every hair, or round every letter.
            found = [e for e in found if e.selectable in rendered and _is_path_in_game(e)]
        found = [e for e in found if e.curve.type != "FONT"]
        self._curves.load(found)
        return sorted(found, key=lambda each: (each.selectable.name, each.curve.name, each.key[2:]))

    def with_bodies(self, bodies: Sequence[Body], folders: Folders) -> list[Body]:
        """Return `bodies` with the track that each belongs to, and a body for each ribbon."""
        colliders = {tuple(made_from(each)[0]): each.name for each in self._scene.objects}
        keys, added = dict[str | None, str](), list[Body]()
        for instance, tracks in self._of_instance.items():
            owner, collider = instance.selectable, colliders.get(tuple(source_of(instance)))
            if len(tracks) == 1:
                shaped = [each.object.name for each in instance.solids if not each.instancer]
                parts = [collider] if instance.instancer else [collider, owner.name, *shaped]
                keys |= dict.fromkeys(parts, tracks[0].name)
            # A collider mesh takes the ribbon's place, since the user may have edited it.
            is_replaced = collider and len(tracks) == 1
            is_wanted = str(owner.get(COLLISION, SOLID)).strip().lower() != NO_COLLISION
            if instance.collider.geometry.ribbon_width and is_wanted and not is_replaced:
                added += (_ribbon_body(each, owner, folders) for each in tracks)
        return [
            replace(each, keys={**each.keys, TRACK_KEY: keys[each.name]})
            if each.name in keys
            else each
            for each in bodies
        ] + added


def _is_path_in_game(instance: CurveInstance) -> bool:
    is_plain = instance.curve.type == "CURVE" and not instance.instancer
    return is_plain or bool(instance.collider.geometry.ribbon_width)


def _new_name(instance: CurveInstance, spline: WorldSpline, taken: set[str]) -> str:
    """Name a track for its curve, its instancer and any spline but the first, as `Yard/Main:1`."""
    name = f"{instance.instancer.name}/" if instance.instancer else ""
    name += instance.curve.name + f":{spline.index}" * bool(spline.index)
    numbered = (f"{name} {number}" if number > 1 else name for number in count(1))
    taken.add(name := next(each for each in numbered if each not in taken))
    return name


def _ribbon_body(track: Track, owner: Object, folders: Folders) -> Body:
    mesh, name = track.spline.collider.mesh, f"{track.name} ribbon"
    points, triangles = mesh.vertices.astype(np.float64), mesh.faces.corners.reshape(-1, 3)
    return Body(
        name=name,
        folder=folders.of_object[owner],
        keys={TRACK_KEY: track.name},
        matrix=transform(None, track.origin),
        drawn=[],
        shapes=[Shape(name, SOLID, "", points, triangles, False)] if track.width.any() else [],
    )


def scene_rides(scene: Scene, folders: Folders) -> Iterator[SceneRide]:
    for vehicles in trains_among(folders.of_object):
        seconds = lap_frames(vehicles[0]) / frame_rate(scene)
        yield SceneRide([each.name for each in vehicles], seconds)


def export_network(scene: Scene, output: Path) -> TrackNetwork:
    """Write the visible tracks as JSON, replacing `output` only once the file is complete."""
    found = SceneTracks(scene)
    network = TrackNetwork((each.track for each in found.curves if each.is_track), found.junctions)
    if not network.tracks:
        raise BrushworkError("The scene has no visible curve to export as a track")
    with staging_folder(output) as folder:
        staged = staged_file(folder, output)
        staged.write_text(network.to_json(), encoding="utf-8", newline="\n")
        move_into_place(staged, output)
    return network
