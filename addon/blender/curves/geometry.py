"""Reads an evaluated curve, text or Curves object into arrays."""

from typing import Any, cast
from weakref import WeakValueDictionary

import bpy
import numpy as np
from numpy.typing import DTypeLike, NDArray

from ...core.curves.colliders import CurveGeometry
from ...core.curves.meshes import ColliderMesh, FaceLoops
from ...core.curves.splines import POINT, SETTINGS, Interpolation, Splines, SplineType, StructArray
from ..rna import read_array
from .properties import track_width

# The number that `foreach_get` gives for a vector handle, and that a Curves object stores.
VECTOR_HANDLE = 2
# The bits of a Curves object's `knots_mode`. Its last value stands for knots of its own.
ENDPOINT_KNOTS, BEZIER_KNOTS = 1, 2
# Since 5.0, Blender draws the line of a NURBS segment by segment. Its bevel is as it was.
EVEN_NURBS_LINES = bpy.app.version < (5, 0, 0)
# These move a curve's control points. Any other modifier works on the drawn line, unless it is
# set to apply on the spline.
POINT_MODIFIERS = {"HOOK", "SOFT_BODY", "MESH_DEFORM"}

_LAYOUTS: WeakValueDictionary[tuple[int, bytes], FaceLoops] = WeakValueDictionary()


def read_geometry(
    curve: bpy.types.Object, depsgraph: bpy.types.Depsgraph, made: bpy.types.Mesh | None
) -> CurveGeometry:
    """`curve` is an original object. `made` is the mesh that a Curves object's nodes make."""
    evaluated, width = curve.evaluated_get(depsgraph), track_width(curve)
    data = evaluated.data
    if isinstance(data, bpy.types.Curves):
        # Nodes that turn curves into a mesh leave no curves but those they were given.
        curves = cast(bpy.types.Curves, curve.data) if made and not data.points else data
        return CurveGeometry(
            _finite(_curves_splines(curves)), _collider_mesh(made), track_width=width
        )
    assert isinstance(data, bpy.types.Curve)

    is_text = curve.type == "FONT"
    if is_text or data.shape_keys or curve.modifiers:
        splines = read_splines(evaluated.to_curve(depsgraph, apply_modifiers=True))
        evaluated.to_curve_clear()
    else:
        splines = read_splines(data)

    drawn = evaluated.to_mesh()
    mesh = _collider_mesh(drawn)
    if drawn and mesh is None and _reshapes_line(curve):
        splines = _line_splines(drawn)
    evaluated.to_mesh_clear()
    is_flat = is_text or data.dimensions == "2D"
    fills = is_flat and str(data.fill_mode) != "NONE"
    filled = fills and bool(splines.settings["cyclic"].any())
    return CurveGeometry(_finite(splines), mesh, filled, width)


def _reshapes_line(curve: bpy.types.Object) -> bool:
    """Whether a modifier changes the curve after Blender has cut it into pieces."""
    return any(
        modifier.show_viewport
        and modifier.type not in POINT_MODIFIERS
        and not modifier.use_apply_on_spline
        for modifier in curve.modifiers
    )


def read_splines(curve: bpy.types.Curve) -> Splines:
    is_swept = bool(curve.bevel_depth or curve.extrude or curve.bevel_object)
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


def _read_points(spline: bpy.types.Spline, points: StructArray) -> None:
    controls: Any = spline.bezier_points if spline.type == "BEZIER" else spline.points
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


def _curves_splines(curves: bpy.types.Curves) -> Splines:
    def attribute(name: str, domain: str, default: Any, dtype: DTypeLike = np.float32) -> Any:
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
    return Splines(points, settings)


def _positions(mesh: bpy.types.Mesh) -> NDArray[np.float32]:
    attribute: Any = mesh.attributes["position"]
    return read_array(attribute.data, "vector", 3)


def _collider_mesh(mesh: bpy.types.Mesh | None) -> ColliderMesh | None:
    if mesh is None or not mesh.polygons:
        return None
    vertices = _positions(mesh)
    if not np.isfinite(vertices).all():
        return None
    return ColliderMesh.of_mesh(vertices, _faces(mesh))


def _faces(mesh: bpy.types.Mesh) -> FaceLoops:
    """Bevelled curves repeat a few layouts, and Blender is slow to tell where faces start."""
    attribute: Any = mesh.attributes[".corner_vert"]
    corners = read_array(attribute.data, "value", dtype=np.int32)
    layout = len(mesh.polygons), corners.tobytes()
    faces = _LAYOUTS.get(layout)
    if faces is None:
        firsts = read_array(mesh.polygons, "loop_start", dtype=np.int32)
        starts = np.append(firsts, len(corners)).astype(np.int64)
        faces = _LAYOUTS[layout] = FaceLoops(corners.astype(np.int64), starts)
    return faces


def _line_splines(mesh: bpy.types.Mesh) -> Splines:
    """A mesh's edges as poly splines: one for each run of edges that follow on."""
    edges = read_array(mesh.edges, "vertices", 2, np.int32)
    firsts = np.flatnonzero(edges[:, 0] != np.append(-1, edges[:-1, 1]))
    counts = np.diff(firsts, append=len(edges))
    lasts = firsts + counts - 1
    cyclic = edges[firsts, 0] == edges[lasts, 1]
    vertices = np.insert(edges[:, 0], lasts[~cyclic] + 1, edges[lasts[~cyclic], 1])

    points, settings = np.zeros(len(vertices), POINT), np.zeros(len(firsts), SETTINGS)
    if len(vertices):
        points["position"], points["radius"] = _positions(mesh)[vertices], 1
    settings["kind"], settings["count"], settings["cyclic"] = (
        SplineType.POLY,
        counts + ~cyclic,
        cyclic,
    )
    return Splines(points, settings)


def _finite(splines: Splines) -> Splines:
    """A curve that holds NaN or infinity has no place to be hit at."""
    # Read as numbers, the bytes of the two switches are finite too.
    if np.isfinite(splines.points.view(np.float32)).all():
        return splines
    return Splines(splines.points[:0], splines.settings[:0])
