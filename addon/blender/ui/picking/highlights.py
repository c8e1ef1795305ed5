"""What the overlay shows of a pick."""

from dataclasses import dataclass
from typing import Any

from mathutils import Vector

from ....core.arrays import Floats
from ....core.curves.colliders import Collider
from ....core.curves.meshes import ColliderMesh
from ...curves.scene import Pick, SceneCurves
from .actions.base import Sketch
from .readings import track_readings
from .units import length_text

# A track that shapes more solids than this has them as instances, which are not lit up.
MAX_SOLIDS = 8


@dataclass(frozen=True, slots=True)
class Highlight:
    """It holds no Blender data, which could be gone by the time it is drawn."""

    collider: Collider
    matrix: Floats
    solids: list[tuple[ColliderMesh, Floats]]  # What the curve shapes, and where that is.
    point: Vector
    forward: Vector
    thickness: float  # How far the surface that was hit lies above the centre line.
    is_in_front: bool
    lines: list[str]
    readings: dict[str, str]
    region: int  # The address of the region that the pointer is in.


def highlight_of(
    context: Any, curves: SceneCurves, pick: Pick, sketch: Sketch, typed: str
) -> Highlight:
    (instance, hit), scene = pick, context.scene
    along = f"[{typed}|] = " * bool(typed) + length_text(scene, hit.along)
    solids = instance.solids if len(instance.solids) <= MAX_SOLIDS else []
    surfaces = [curves.surface(solid) for solid in solids if solid.is_placed]
    return Highlight(
        collider=instance.collider,
        matrix=instance.matrix,
        solids=[(surface.mesh, surface.matrix) for surface in surfaces if surface],
        point=hit.point,
        forward=-hit.tangent if sketch.is_reversed else hit.tangent,
        thickness=abs((hit.location - hit.point).dot(hit.up)),
        is_in_front=instance.selectable.show_in_front,
        lines=[hit.object.name, f"{along} of {length_text(scene, hit.length)}", *sketch.lines],
        readings=track_readings(scene, hit),
        region=context.region.as_pointer(),
    )
