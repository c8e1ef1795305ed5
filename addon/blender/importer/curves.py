"""Copies a level's splines, such as a train's path_corner route, into a Blender curve."""

from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ...core.arrays import Floats
from ...core.digests import digest
from ...core.level.nodes import Curve
from ..rna import read_array


class CurveData:
    """A curve to import, and its scale. `shape` is a hash of its splines, to detect changes."""

    def __init__(self, curve: Curve, scale: float) -> None:
        self._curve, self._scale = curve, scale
        described: list[Any] = []
        for spline in curve.splines:
            described.append(f"{len(spline.points)} {spline.closed}".encode())
            arrays = (array for array in (spline.points, spline.handles) if array is not None)
            described += [(array * scale).astype(np.float32).ravel() for array in arrays]
        self.shape = digest(*described)

    def fill(self, target: Any, offset: Floats | None = None) -> str:
        """Add the splines to an empty curve. Returns a digest for detecting later edits.

        Pass `offset` if the object's origin has been moved. It is the transform from the imported
        origin to the current origin.
        """
        for spline in self._curve.splines:
            added = target.splines.new("POLY" if spline.handles is None else "BEZIER")
            points = spline.points * self._scale
            if spline.handles is None:
                added.points.add(len(points) - 1)
                weighted = np.column_stack([points, np.ones(len(points))])
                added.points.foreach_set("co", weighted.ravel())
            else:
                added.bezier_points.add(len(points) - 1)
                added.bezier_points.foreach_set("co", points.ravel())
                for side, name in enumerate(("handle_left", "handle_right")):
                    handles = spline.handles[:, side] * self._scale
                    added.bezier_points.foreach_set(name, handles.ravel())
            added.use_cyclic_u = spline.closed
        if offset is not None:
            target.transform(Matrix(np.linalg.inv(offset).tolist()))
        return curve_digest(target)


def curve_digest(target: Any) -> str:
    """Hash the splines' types, points, handles, tilts and radii."""
    found: list[Any] = []
    for spline in target.splines:
        found.append(f"{spline.type} {spline.use_cyclic_u}".encode())
        points, widths = spline.points, {"co": 4}
        if spline.type == "BEZIER":
            points, widths = spline.bezier_points, {"co": 3, "handle_left": 3, "handle_right": 3}
        fields = widths | {"tilt": 1, "radius": 1}
        found += [read_array(points, name, width) for name, width in fields.items()]
    return digest(*found)


def curve_points(curve: Any) -> Floats:
    parts = [
        read_array(spline.bezier_points, "co", 3)
        if spline.type == "BEZIER"
        else read_array(spline.points, "co", 4)[:, :3]
        for spline in curve.splines
    ]
    return np.concatenate([np.empty((0, 3)), *parts])


def new_curve(name: str) -> bpy.types.Curve:
    curve = bpy.data.curves.new(name, "CURVE")
    curve.dimensions, curve.twist_mode = "3D", "Z_UP"
    return curve
