"""A side's numbers, from where it is in the world and the UVs that it has there."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Floats
from ..formats.map.records import FaceFormat
from ..formats.map.writing import SideText
from ..geometry.rotations import transform, transformed
from .context import WritingContext
from .planes import equation, normal_of, plane_points
from .projections import Face, projection_numbers, quark_side, usual_mapping

INEXACT_UVS = "has UVs that this format can only come near"


class EntitySpace(NamedTuple):
    """The origin and the rotation of an entity that carries its own brushes."""

    origin: Floats = np.zeros(3)
    rotation: Floats = np.eye(3)

    @property
    def to_world(self) -> Floats:
        """(4, 4) from where the file has its patches, and evaluates its projections."""
        return transform(self.rotation, self.origin - self.rotation @ self.origin)


class WorldSide(NamedTuple):
    corners: Floats
    normal: Floats
    texture: str
    mapping: Floats | None  # From the world to its UVs. None lays the texture as an editor would.
    points: Floats | None = None  # Three that give its plane, if any are to be kept.


def side_numbers(
    side: WorldSide,
    face_format: FaceFormat,
    space: EntitySpace,
    context: WritingContext,
    old: Sequence[float] = (),
) -> tuple[SideText, bool]:
    """And whether its UVs are exact. `old` is the projection that it has had."""
    back, lead = np.linalg.inv(space.to_world), context.game.axis_lead
    corners, normal = transformed(back, side.corners), side.normal @ space.rotation
    if side.points is None:
        points = plane_points(corners, normal)
    else:
        points = transformed(back, side.points).round(9)
    # As a reader will find it. At 45 degrees the least change chooses other axes for the texture.
    normal = normal_of(points)
    plane = points.ravel().tolist()
    if face_format is FaceFormat.BRUSH_DEF3:
        plane = equation(normal, points[1] - space.origin)
    face = Face(corners, normal, context.size_of(side.texture))
    mapping = usual_mapping(face, lead) if side.mapping is None else side.mapping @ space.to_world
    if face_format in (FaceFormat.QUARK_TX1, FaceFormat.QUARK_TX2):
        points, face_format, projection = quark_side(mapping, face._replace(corners=points))
        return SideText(points.ravel().tolist(), side.texture, old or projection, face_format), True
    projection, is_exact = projection_numbers(face_format, mapping, face, lead, old)
    return SideText(plane, side.texture, projection, face_format), is_exact
