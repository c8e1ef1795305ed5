"""Tells whether the user has reshaped one of a map's meshes or curves."""

from typing import Any

import numpy as np

from ...core.reload.anchors import anchor_of, find_origin
from ...core.reload.baseline import Baseline
from ...core.reload.manifest import Anchor, ObjectRecord
from ..importer.curves import curve_digest, curve_points
from ..importer.meshes import read_arrays
from ..rna import read_array
from .layers import has_unknown_layers
from .transforms import matrix_of, pose_of


def inspect_shape(target: Any, record: ObjectRecord) -> tuple[Anchor, bool]:
    """Its anchor, now that the user may have moved its origin; and whether they reshaped it."""
    anchor, data = record.anchor or anchor_of(record.state), target.data
    if not can_fill(target, record):
        return anchor, True
    matrix = matrix_of(pose_of(target))
    if target.type == "CURVE":
        is_same = curve_digest(data) == record.written
        anchor = anchor if is_same else find_origin(anchor, matrix, curve_points(data), None)[0]
    else:
        arrays = read_arrays(data)
        base = Baseline.from_bytes(record.baseline) if record.baseline and record.sources else None
        original = base.positions if base and base.has_topology_of(arrays) else None
        anchor, is_same = find_origin(anchor, matrix, arrays.positions, original)
        is_same = is_same and not _has_more_shape(target)
    return anchor, not is_same or bool(data.shape_keys)


def can_fill(target: Any, record: ObjectRecord) -> bool:
    """False once the user has converted it to another type of object."""
    return bool(target.type == ("MESH" if record.slots else "CURVE"))


def _has_more_shape(target: Any) -> bool:
    """Whether a mesh holds something that cannot follow a side."""
    is_sculpted = any(each.type == "MULTIRES" and each.total_levels for each in target.modifiers)
    has_loose_edges = read_array(target.data.edges, "is_loose", dtype=np.bool_).any()
    return is_sculpted or bool(has_loose_edges) or has_unknown_layers(target.data)
