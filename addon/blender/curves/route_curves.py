"""Makes a route into one curve."""

from collections.abc import Sequence
from typing import Any

import bpy
import numpy as np

from ...core.curves.beziers import bezier_through, tilts_towards
from ...core.curves.junctions import TOUCH
from ...core.curves.routes import Run
from .control_points import own_curve, write_points


def new_route_curve(name: str, runs: Sequence[Run], twist: str) -> Any:
    """An object with one Bezier spline, which leans as the route does. It is in no collection.

    A route that comes back to its start gives a closed spline.
    """
    points = bezier_through(runs)
    origin, count = points.positions[0], len(points.positions)
    is_closed = count > 2 and np.linalg.norm(points.positions[-1] - origin) <= TOUCH
    lefts = points.handles_left.copy()
    lefts[0] = lefts[-1 if is_closed else 0]
    columns = zip(points.positions, lefts, points.handles_right, points.radii, strict=True)
    rows = [
        {
            "co": co - origin,
            "handle_left": left - origin,
            "handle_right": right - origin,
            "radius": r,
        }
        for co, left, right, r in columns
    ][: count - is_closed]

    curve: Any = bpy.data.curves.new(name, "CURVE")
    curve.dimensions, curve.twist_mode = "3D", twist
    settings = [run.spline.collider.geometry.splines.settings[run.spline.index] for run in runs]
    curve.resolution_u = max(curve.resolution_u, *(int(each["resolution"]) for each in settings))
    spline = curve.splines.new("BEZIER")
    spline.use_cyclic_u = bool(is_closed)
    write_points(spline, rows)
    own = own_curve(curve, np.eye(4)).spline(0)
    tilts = tilts_towards(own, range(len(rows)), points.ups[: len(rows)])
    spline.bezier_points.foreach_set("tilt", tilts.tolist())

    added = bpy.data.objects.new(name, curve)
    added.location = origin.tolist()
    return added
