"""Works out new track: straights and arcs that continue a tangent, and a track's parallel.

Plans are drawn as seen from above, with complex numbers for points and directions. Bezier points
are (n, 3, 3): each one's left handle, position and right handle, in world space.
"""

import cmath
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, cross, dot, lengths, unit
from ..problems import BrushworkError
from .beziers import divided, sample_places
from .frames import Frames, frames_at, upright_axes
from .polylines import MIN_LEAN
from .world_curves import WorldSpline

# One Bezier segment makes at most this much of an arc. Its radius is then right within 0.2%.
MAX_ARC = math.radians(45)
# One segment of a parallel follows at most this much of a bend, which keeps its distance true.
MAX_PARALLEL_ARC = math.radians(10)
# A piece of track shorter than this, in world units, is left out.
MIN_PIECE = 1e-3
# A parallel's direction is found from two points this far apart, as a fraction of a segment.
SMALL_STEP = 1e-3
# To reach a point behind it, an arc that bends further than this has to be enormous.
MAX_JOINING_ARC = math.radians(270)
_NO_WAY = "That track cannot be joined from here: lay track towards it first"


class Arc(NamedTuple):
    length: float
    angle: float  # To the left. A straight has 0.

    @property
    def radius(self) -> float:
        return self.length / abs(self.angle) if abs(self.angle) > MIN_LEAN else math.inf


class NewTrack(NamedTuple):
    points: Floats
    radius: float  # Of its tightest bend.


class TrackEnd(NamedTuple):
    point: Floats
    tangent: Floats  # The direction of travel.

    @property
    def heading(self) -> complex:
        heading = complex(*self.tangent[:2])
        if abs(heading) <= MIN_LEAN:
            raise BrushworkError("The track is vertical there, so it has no direction to go on in")
        return heading / abs(heading)

    @property
    def gradient(self) -> float:
        return float(self.tangent[2]) / math.hypot(*self.tangent[:2])

    def offset_to(self, point: Floats) -> complex:
        """Return how far a point is ahead, and as the imaginary part, to the left."""
        return complex(*(point - self.point)[:2]) / self.heading


def track_to(start: TrackEnd, goal: Floats, min_radius: float, is_straight: bool) -> NewTrack:
    """Lay track to a point, or as near it as `min_radius` or a straight allows."""
    offset = start.offset_to(goal)
    arcs = [Arc(offset.real, 0.0)] if is_straight else _arcs_to(offset, min_radius)
    return _bezier(start, arcs, goal[2], None)


def _arc_to(offset: complex) -> Arc:
    """Return the one arc that sets out along +X from the origin and ends at `offset`."""
    half = cmath.phase(offset)
    return Arc(abs(offset) / float(np.sinc(half / math.pi)), 2 * half)


def _arcs_to(offset: complex, min_radius: float) -> list[Arc]:
    if offset.real >= 0 and (arc := _arc_to(offset)).radius >= min_radius:
        return [arc]
    # One arc would be too tight or, to a point behind, huge. So bend tightly, and then go straight.
    side, radius = math.copysign(1, offset.imag), min_radius or abs(offset) / 4
    spoke = complex(offset.real, abs(offset.imag) - radius)  # From the centre, as in a left bend.
    straight = math.sqrt(max(abs(spoke) ** 2 - radius**2, 0))
    angle = (cmath.phase(spoke) + math.pi / 2 - math.atan2(straight, radius)) % math.tau
    return [Arc(radius * angle, side * angle), Arc(straight, 0.0)]


def track_joining(start: TrackEnd, end: TrackEnd, min_radius: float) -> NewTrack:
    """Lay a biarc, two arcs with equally long tangents, that runs smoothly into `end`."""
    offset, heading = start.offset_to(end.point), end.heading / start.heading
    # The corners of the arcs' tangents are at `size` and `offset - size * heading`, and must be
    # twice `size` apart. That is a quadratic equation.
    lead, spread = (offset * (1 + heading).conjugate()).real, 2 * (1 - heading.real)
    divisor = lead + math.sqrt(lead**2 + spread * abs(offset) ** 2)
    if divisor <= MIN_PIECE:
        raise BrushworkError(_NO_WAY)
    size = abs(offset) ** 2 / divisor
    joint = (size + offset - size * heading) / 2
    first = _arc_to(joint)
    arcs = [first, _arc_to((offset - joint) / cmath.rect(1, first.angle))]
    if max(abs(arc.angle) for arc in arcs) > MAX_JOINING_ARC:
        raise BrushworkError(_NO_WAY)
    if (radius := min(arc.radius for arc in arcs)) < min_radius:
        raise BrushworkError(f"Joining there needs a radius of {radius:.3g}: click further along")
    return _bezier(start, arcs, end.point[2], end.gradient)


def _bezier(
    start: TrackEnd, arcs: Sequence[Arc], height: float, gradient: float | None
) -> NewTrack:
    """Convert arcs to Bezier points that end at `height`, with `gradient` or else the mean one."""
    pieces = []
    for length, angle in (arc for arc in arcs if arc.length > MIN_PIECE):
        count = max(math.ceil(abs(angle) / MAX_ARC - MIN_PIECE), 1)
        pieces += [(length / count, angle / count)] * count
    if not pieces:
        raise BrushworkError("Click further ahead to lay track")
    sizes, angles = np.array(pieces).T
    headings = start.heading * np.exp(1j * np.cumsum([0, *angles]))
    chords = headings[:-1] * np.exp(0.5j * angles) * sizes * np.sinc(angles / math.tau)
    plan = complex(*start.point[:2]) + np.cumsum([0, *chords])
    # This is the usual handle of 4/3 tan(angle / 4) radii, in a form that also suits a straight.
    handles = sizes / 3 * np.sinc(angles / 2 / math.tau) / np.cos(angles / 4)

    # The height is the cubic of the distance that has the right gradients at both ends.
    total, distances = sizes.sum(), np.cumsum([0, *sizes])
    mean = (height - start.point[2]) / total
    first, last = start.gradient, mean if gradient is None else gradient
    bends = (3 * mean - 2 * first - last) / total, (first + last - 2 * mean) / total**2
    profile = np.polynomial.Polynomial([start.point[2], first, *bends])
    points = np.column_stack([plan.real, plan.imag, profile(distances)])
    tangents = np.column_stack([headings.real, headings.imag, profile.deriv()(distances)])
    arms = np.column_stack(
        [-np.append(handles[0], handles), 0 * distances, [*handles, handles[-1]]]
    )
    radius = min(Arc(*piece).radius for piece in pieces)
    return NewTrack(points[:, np.newaxis] + arms[..., np.newaxis] * tangents[:, np.newaxis], radius)


def parallel_of(spline: WorldSpline, offset: float) -> tuple[Floats, Frames]:
    """Return Bezier points level with a spline and `offset` to its left, and its frames there."""
    places = sample_places(spline)
    tangents = frames_at(spline, *places).tangents
    if (dot(_velocities(spline, offset, *places), tangents) < -MIN_PIECE).any():
        raise BrushworkError("The track bends too tightly for a parallel on that side")
    bends = lengths(np.diff(tangents.reshape(len(spline.local), -1, 3), axis=1))
    parts = bends.max(axis=1) * bends.shape[1] / MAX_PARALLEL_ARC
    middles, heads, tails, steps = divided(spline, parts)
    segments, t = middles.astype(np.int64), middles % 1
    ahead, behind = (
        _velocities(spline, offset, segments, t + side * steps / 2) * steps[:, np.newaxis] / 3
        for side in (-1, 1)
    )

    # Each point has a stretch before it and one after it. At a corner, their parallels are mitred.
    def before(values: Floats, first: Floats) -> Floats:
        return np.roll(values, 1, axis=0) if spline.cyclic else np.concatenate([first[:1], values])

    def after(values: Floats, last: Floats) -> Floats:
        return values if spline.cyclic else np.concatenate([values, last[-1:]])

    at = Frames(*(after(head, tail) for head, tail in zip(heads, tails, strict=True)))
    entering, leaving = before(_level_lefts(tails), _level_lefts(heads)), _level_lefts(at)
    mitres = (entering + leaving) / np.maximum(1 + dot(entering, leaving), 0.1)[:, np.newaxis]
    points = at.points + offset * mitres
    return np.stack([points - before(behind, ahead), points, points + after(ahead, behind)], 1), at


def _level_lefts(frames: Frames) -> Floats:
    forwards, ups = upright_axes(frames.tangents, frames.ups)
    return unit(cross(ups, forwards))


def _velocities(spline: WorldSpline, offset: float, segments: Ints, t: Floats) -> Floats:
    """Return the derivative by `t` of the line that is `offset` to the left of a spline."""
    first = (t - SMALL_STEP / 2).clip(0, 1 - SMALL_STEP)
    near, far = (
        _level_lefts(frames_at(spline, segments, each)) for each in (first, first + SMALL_STEP)
    )
    return frames_at(spline, segments, t).velocities + offset * (far - near) / SMALL_STEP
