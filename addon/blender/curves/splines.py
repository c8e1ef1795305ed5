"""Reads curves, Curves objects and meshes into the arrays that colliders are built from."""

from typing import Any
from weakref import WeakValueDictionary

import bpy
import numpy as np
from bpy.types import Curve, Curves, Mesh, Object, Spline, TextCurve
from numpy.typing import DTypeLike, NDArray

from ...core.arrays import lengths
from ...core.curves.colliders import UNKNOWN_EDGE, ColliderMesh, FaceLoops
from ...core.curves.segments import POSITION, segments_of
from ...core.curves.splines import (
    POINT,
    SETTINGS,
    Interpolation,
    Splines,
    SplineType,
    StructArray,
    Twist,
    without_invalid_nurbs,
)
from ..rna import read_array

# The Vector handle type, as `foreach_get` returns it and as a Curves object stores it.
VECTOR_HANDLE = 2
# The bits of a Curves object's `knots_mode`, and its value for custom knots.
ENDPOINT_KNOTS, BEZIER_KNOTS, CUSTOM_KNOTS = 1, 2, 4
# The value of a Curves object's `normal_mode` attribute for Z Up.
Z_UP_NORMALS = 1
# Before 5.0, Blender tessellates an unbevelled NURBS in even steps over the whole spline. Bevelled
# NURBS are tessellated that way in every version.
EVEN_NURBS_LINES = bpy.app.version < (5, 0, 0)
HAS_CUSTOM_KNOTS = bpy.app.version >= (4, 5, 0)
# Custom knots are detected by comparing Blender's length of a NURBS with ours. With standard knots
# and LENGTH_STEPS samples per control polygon edge, they differ by a fraction under SAME_LENGTH.
LENGTH_STEPS, SAME_LENGTH = 4, 1e-4

_LAYOUTS: WeakValueDictionary[tuple[int, bytes], FaceLoops] = WeakValueDictionary()


def curve_data(curve: Object) -> Curve:
    """Return the data of a curve or text object."""
    assert isinstance(curve.data, Curve)
    return curve.data


def read_positions(mesh: Mesh) -> NDArray[np.float32]:
    attribute: Any = mesh.attributes["position"]
    return read_array(attribute.data, "vector", 3)


def read_mesh(mesh: Mesh | None) -> ColliderMesh | None:
    """Read a mesh's vertices and faces. Return None if it has no faces that could be hit."""
    if mesh is None or not mesh.polygons:
        return None
    vertices = read_positions(mesh)
    if not np.isfinite(vertices).all():
        return None
    return ColliderMesh(vertices, _faces(mesh), np.full(len(mesh.polygons), UNKNOWN_EDGE, np.int8))


def _faces(mesh: Mesh) -> FaceLoops:
    """Read a mesh's faces. `loop_start` is slow to read, so equal topologies share one result."""
    attribute: Any = mesh.attributes[".corner_vert"]
    corners = read_array(attribute.data, "value", dtype=np.int32)
    layout = len(mesh.polygons), corners.tobytes()
    faces = _LAYOUTS.get(layout)
    if faces is None:
        firsts = read_array(mesh.polygons, "loop_start", dtype=np.int32)
        starts = np.append(firsts, [len(corners)]).astype(np.int64)
        faces = _LAYOUTS[layout] = FaceLoops(corners.astype(np.int64), starts)
    return faces


def read_splines(curve: Curve) -> Splines:
    is_swept = bool(curve.bevel_depth or curve.extrude or curve.bevel_object)
    twist = Twist[curve.twist_mode] if curve.dimensions == "3D" else Twist.Z_UP
    settings = [
        (
            SplineType[spline.type],
            spline.point_count_u,
            spline.use_cyclic_u,
            spline.resolution_u,
            spline.order_u,
            spline.use_endpoint_u,
            spline.use_bezier_u,
            EVEN_NURBS_LINES or is_swept,
            Interpolation[spline.radius_interpolation],
            Interpolation[spline.tilt_interpolation],
            twist,
        )
        for spline in curve.splines
    ]
    points, first = np.zeros(sum(row[1] for row in settings), POINT), 0
    for spline in curve.splines:
        _read_points(spline, points[first : first + spline.point_count_u])
        first += spline.point_count_u
    if curve.dimensions == "2D":
        points["tilt"] = 0
    return Splines(points, np.array(settings, SETTINGS))


def controls_of(spline: Spline) -> Any:
    return spline.bezier_points if spline.type == "BEZIER" else spline.points


def _read_points(spline: Spline, points: StructArray) -> None:
    controls = controls_of(spline)
    points["radius"], points["tilt"] = read_array(controls, "radius"), read_array(controls, "tilt")
    if spline.type != "BEZIER":
        weighted = read_array(controls, "co", 4)
        points["position"], points["weight"] = weighted[:, :3], weighted[:, 3]
        return
    points["position"] = read_array(controls, "co", 3)
    for side in ("left", "right"):
        points[f"handle_{side}"] = read_array(controls, f"handle_{side}", 3)
        kinds = read_array(controls, f"handle_{side}_type", dtype=np.int32)
        points[f"vector_{side}"] = kinds == VECTOR_HANDLE


def curves_splines(curves: Curves) -> Splines:
    def attribute(name: str, domain: str, default: object, dtype: DTypeLike = np.float32) -> Any:
        found: Any = curves.attributes.get(name)
        if found is None or found.domain != domain:
            return default
        if found.data_type == "FLOAT_VECTOR":
            return read_array(found.data, "vector", 3)
        return read_array(found.data, "value", dtype=dtype)

    points, settings = np.zeros(len(curves.points), POINT), np.zeros(len(curves.curves), SETTINGS)
    if not len(points):
        return Splines(points, settings)
    for name in ("position", "handle_left", "handle_right"):
        points[name] = attribute(name, "POINT", points["position"])
    for side in ("left", "right"):
        kinds = attribute(f"handle_type_{side}", "POINT", 0, np.int32)
        points[f"vector_{side}"] = kinds == VECTOR_HANDLE
    points["weight"] = attribute("nurbs_weight", "POINT", 1)
    points["radius"] = attribute("radius", "POINT", 1)
    points["tilt"] = attribute("tilt", "POINT", 0)

    settings["count"] = np.diff(read_array(curves.curve_offset_data, "value", dtype=np.int32))
    settings["kind"] = attribute("curve_type", "CURVE", SplineType.CATMULL_ROM, np.int32)
    settings["cyclic"] = attribute("cyclic", "CURVE", False, np.bool_)
    settings["resolution"] = attribute("resolution", "CURVE", 12, np.int32)
    settings["order"] = attribute("nurbs_order", "CURVE", 4, np.int32)
    knots = attribute("knots_mode", "CURVE", 0, np.int32)
    settings["endpoint_knots"] = knots & ENDPOINT_KNOTS
    settings["bezier_knots"] = knots & BEZIER_KNOTS
    settings["even_steps"] = EVEN_NURBS_LINES
    is_level = attribute("normal_mode", "CURVE", 0, np.int32) == Z_UP_NORMALS
    settings["twist"] = np.where(is_level, Twist.Z_UP, Twist.CURVES_MINIMUM)
    return Splines(points, settings)


def line_splines(mesh: Mesh, attributes: dict[str, str] | None = None) -> Splines:
    """Read a mesh's edges as poly splines, one for each chain of consecutive edges.

    `attributes` maps fields of POINT to the mesh attributes that hold them.
    """
    edges = read_array(mesh.edges, "vertices", 2, np.int32)
    firsts = np.flatnonzero(edges[:, 0] != np.append([-1], edges[:-1, 1]))
    counts = np.diff(firsts, append=len(edges))
    lasts = firsts + counts - 1
    cyclic = edges[firsts, 0] == edges[lasts, 1]
    vertices = np.insert(edges[:, 0], lasts[~cyclic] + 1, edges[lasts[~cyclic], 1])

    points, settings = np.zeros(len(vertices), POINT), np.zeros(len(firsts), SETTINGS)
    if len(vertices):
        points["position"], points["radius"] = read_positions(mesh)[vertices], 1
        for field, name in (attributes or {}).items():
            attribute: Any = mesh.attributes[name]
            points[field] = read_array(attribute.data, "value")[vertices]
    settings["kind"] = SplineType.POLY
    settings["count"], settings["cyclic"] = counts + ~cyclic, cyclic
    return Splines(points, settings)


def is_filled(curve: Curve, splines: Splines) -> bool:
    """Tell whether Blender fills the inside of some of a curve's or a text's splines."""
    is_flat = isinstance(curve, TextCurve) or curve.dimensions == "2D"
    return is_flat and str(curve.fill_mode) != "NONE" and bool(splines.settings["cyclic"].any())


def has_custom_knots(curves: Curves) -> bool:
    modes: Any = curves.attributes.get("knots_mode")
    return bool(modes) and CUSTOM_KNOTS in read_array(modes.data, "value", dtype=np.int32)


def seems_to_have_custom_knots(curve: Curve, splines: Splines) -> bool:
    """Guess whether a NURBS has custom knots, which Python cannot read.

    Custom knots make Blender's length differ from the length that standard knots would give.
    """
    if not (HAS_CUSTOM_KNOTS and SplineType.NURBS in splines.settings["kind"].tolist()):
        return False
    splines = without_invalid_nurbs(splines)
    segments, steps = segments_of(splines), LENGTH_STEPS * splines.control_edge_counts
    for index in np.flatnonzero(splines.settings["kind"] == SplineType.NURBS).tolist():
        count = steps[index] + splines.settings["cyclic"][index]
        parameters = np.linspace(0, len(segments.of_spline(index)), count)
        length = lengths(np.diff(segments.values(index, parameters)[:, POSITION], axis=0)).sum()
        theirs = curve.splines[index].calc_length(resolution=LENGTH_STEPS)
        if abs(theirs - length) > SAME_LENGTH * length:
            return True
    return False


def finite_splines(splines: Splines) -> Splines:
    """Return the splines, or none of them if any point holds NaN or infinity."""
    # Viewing a point as floats also reads its two boolean fields as one float. That is harmless,
    # because the float is always finite.
    if np.isfinite(splines.points.view(np.float32)).all():
        return splines
    return Splines(splines.points[:0], splines.settings[:0])
