"""A track as a game gets it: one Bezier spline in world space, with a width and a bank."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Floats, Ints, cross, dot, lengths, owners_of, ranges, unit
from ..geometry.rotations import transform
from .beziers import PARTS, Stretches, bezier_of, segment_breaks, stretches_between, tilts_towards
from .colliders import MAX_STEP_ANGLE, CurveGeometry, build_colliders
from .frames import frames_at
from .polylines import RIBBON_TOLERANCE
from .polynomials import arc_lengths
from .splines import POINT, SETTINGS, Splines, SplineType
from .world_curves import WorldCurve, WorldSpline

# The values of `t` at which a converted segment is compared with its original.
SAMPLES = np.array([0.25, 0.5, 0.75])
# Where two rungs at one point differ by less than this angle, in radians, one of them will do.
SAME_ANGLE = 1e-3
# The bank changes by at most this from one rung to the next.
MAX_RUNG_TWIST = np.radians(2)


class Rungs(NamedTuple):
    """A track's cross-sections, so close that a game can interpolate between them linearly."""

    distances: Floats
    points: Floats  # (n, 3), as are the next two.
    tangents: Floats
    lefts: Floats
    widths: Floats


@dataclass(frozen=True, eq=False)
class Track:
    """A track through (n, 3) `points`. Lists will do for arrays, and one number for all points.

    `handles` has each point's two Bezier handles, (n, 2, 3). Without it, the track is straight from
    point to point. `bank` is in radians from level, and a positive one lifts the left side.
    """

    name: str
    points: Any
    handles: Any = None
    width: Any = 0.0
    bank: Any = 0.0
    closed: bool = False
    resolution: int = 12  # The fewest steps of the ribbon between two points with handles.

    def __post_init__(self) -> None:
        count = len(self.points)
        shapes = {
            "points": (count, 3),
            "handles": (count, 2, 3),
            "width": (count,),
            "bank": (count,),
        }
        for name, shape in shapes.items():
            if (given := getattr(self, name)) is None:
                continue
            try:
                values = np.broadcast_to(np.asarray(given, np.float64), shape)
            except (TypeError, ValueError):
                raise ValueError(f"{self.name}: {name} must have the shape {shape}") from None
            if not np.isfinite(values).all():
                raise ValueError(f"{self.name}: {name} must be finite")
            object.__setattr__(self, name, values)
        if count < 2 - self.closed:
            raise ValueError(f"{self.name} needs two points or more")

    @cached_property
    def origin(self) -> Floats:
        """The track's middle. Points are stored from here, so that 32 bits are enough for them."""
        return np.asarray((self.points.min(axis=0) + self.points.max(axis=0)) / 2)

    def geometry(self) -> CurveGeometry:
        """Return the track as a curve at `origin`, whose radius is the track's width."""
        points, settings = np.zeros(len(self.points), POINT), np.zeros(1, SETTINGS)
        points["position"], points["tilt"] = self.points - self.origin, self.bank
        has_width = bool(self.width.any())
        points["radius"] = self.width if has_width else 1
        if self.handles is not None:
            handles = self.handles - self.origin
            points["handle_left"], points["handle_right"] = handles[:, 0], handles[:, 1]
        settings["kind"] = SplineType.POLY if self.handles is None else SplineType.BEZIER
        settings["count"], settings["cyclic"] = len(points), self.closed
        settings["resolution"] = self.resolution
        return CurveGeometry(Splines(points, settings), track_width=float(has_width))

    @cached_property
    def spline(self) -> WorldSpline:
        (collider,) = build_colliders([self.geometry()])
        return WorldCurve(collider, transform(None, self.origin)).spline(0)


def track_of(name: str, spline: WorldSpline, width: float) -> Track:
    """Convert any spline to a track with the same ribbon. `width` is in the curve's local units."""
    count, breaks = len(spline.local), segment_breaks(spline)
    stretches = stretches_between(spline, np.append(breaks, count))
    resolution = int(spline.collider.geometry.splines.settings["resolution"][spline.index])
    track = _converted(name, spline, stretches, width, max(resolution, 1))
    is_rough = _errors(track, spline, stretches) > RIBBON_TOLERANCE
    if len(breaks) == count and not is_rough.any():
        return track
    # A track is cubic between its points, and its width and bank are linear. This spline is not, so
    # it gets a point at each step of its ribbon, and at least PARTS in each segment that differs.
    steps = spline.collider.polylines.parameters[spline.edges, 0]
    rough = stretches.middles[is_rough].astype(np.int64)
    few = rough[np.bincount(steps.astype(np.int64), minlength=count)[rough] < PARTS]
    more = (few[:, np.newaxis] + np.arange(PARTS) / PARTS).ravel()
    breaks = np.unique(np.concatenate([np.arange(count + 1), steps, more]))
    return _converted(name, spline, stretches_between(spline, breaks), width, 1)


def _converted(
    name: str, spline: WorldSpline, stretches: Stretches, width: float, resolution: int
) -> Track:
    bezier = bezier_of([stretches])
    handles = np.stack([bezier.handles_left, bezier.handles_right], axis=1)
    if spline.cyclic:
        handles[0, 0] = handles[-1, 0]
    own = slice(len(handles) - spline.cyclic)
    points, widths = bezier.positions[own], bezier.widths[own] * width
    level = Track(
        name,
        points,
        None if spline.is_polygon else handles[own],
        widths,
        0.0,
        spline.cyclic,
        resolution,
    )
    banks = tilts_towards(level.spline, np.arange(len(points), dtype=np.float64), bezier.ups[own])
    return replace(level, bank=banks) if np.abs(banks).max() > SAME_ANGLE else level


def _errors(track: Track, spline: WorldSpline, stretches: Stretches) -> Floats:
    """Return how far each stretch's border is from the original's, as a fraction of the width."""
    rows = np.arange(len(stretches.steps)).repeat(len(SAMPLES))
    t = np.tile(SAMPLES, len(stretches.steps))
    segments = stretches.middles.astype(np.int64)[rows]
    old = frames_at(
        spline, segments, (stretches.middles % 1)[rows] + (t - 0.5) * stretches.steps[rows]
    )
    new = frames_at(track.spline, rows, t)
    widths = stretches.heads.widths[rows] * (1 - t) + stretches.tails.widths[rows] * t
    misses = lengths(new.lefts * widths[:, np.newaxis] - old.lefts * old.widths[:, np.newaxis]) / 2
    return np.asarray(misses.reshape(-1, len(SAMPLES)).max(axis=1) / (old.widths.max() or 1))


def rungs_of(track: Track) -> Rungs:
    """Return a rung at each step of the track's ribbon. At a corner, several fan out."""
    spline = track.spline
    polylines = spline.collider.polylines
    heads, tails = polylines.parameters[spline.edges].T
    twists = np.abs(np.diff(polylines.ends[spline.edges, :, -1]))[:, 0]
    rows, fractions = _subdivided(np.ceil(twists.clip(SAME_ANGLE, np.pi) / MAX_RUNG_TWIST))
    segments = np.floor((heads + tails) / 2).astype(np.int64)[rows]
    t = heads[rows] + fractions * (tails - heads)[rows] - segments
    if track.closed:
        segments, t = np.append(segments, segments[0]), np.append(t, t[0])
    frames = frames_at(spline, segments, t)
    scaled = spline.coefficients[segments] * np.vander(t, 4, increasing=True)[..., np.newaxis]
    distances = spline.distances[segments] + arc_lengths(scaled)
    distances[-1] = spline.length
    widths = frames.widths * track.width.any()
    return _with_fans(Rungs(distances, frames.points, frames.tangents, frames.lefts, widths))


def _subdivided(steps: Floats) -> tuple[Ints, Floats]:
    """Cut each stretch into `steps`. Return the stretch and the fraction of each end of a step."""
    counts = steps.astype(np.int64) + 1
    rows = owners_of(counts)
    return rows, ranges(np.zeros_like(counts), counts) / steps[rows]


def _with_fans(rungs: Rungs) -> Rungs:
    """Drop the rungs that repeat the one before, and add rungs that pivot at each corner."""
    turns = _angles(rungs.lefts[:-1], rungs.lefts[1:])
    is_joint = np.diff(rungs.distances) <= 1e-9 * rungs.distances[-1]
    is_kink = _angles(rungs.tangents[:-1], rungs.tangents[1:]) > SAME_ANGLE
    counts = np.where(is_joint, is_kink * np.ceil(turns / MAX_STEP_ANGLE).clip(1), 1).astype(
        np.int64
    )
    rows = np.append(owners_of(counts), len(turns))
    fractions = np.append(ranges(np.zeros_like(counts), counts) / counts[rows[:-1]], 0)
    own, onward = (Rungs(*(c[r] for c in rungs)) for r in (rows, np.minimum(rows + 1, len(turns))))
    # A corner of 180° has no inner side, so there the left border pivots forwards, as a ribbon's.
    tangents = _turned(own.tangents, onward.tangents, fractions, -own.lefts)
    return own._replace(
        tangents=tangents, lefts=_turned(own.lefts, onward.lefts, fractions, own.tangents)
    )


def _angles(firsts: Floats, seconds: Floats) -> Floats:
    return np.asarray(np.arctan2(lengths(cross(firsts, seconds)), dot(firsts, seconds)))


def _turned(firsts: Floats, seconds: Floats, fractions: Floats, ways: Floats) -> Floats:
    """Rotate unit vectors part of the way to others. Opposite ones set out towards `ways`."""
    across = seconds - firsts * dot(firsts, seconds)[:, np.newaxis]
    across = np.where(lengths(across)[:, np.newaxis] > SAME_ANGLE, unit(across), ways)
    angles = (fractions * _angles(firsts, seconds))[:, np.newaxis]
    return np.asarray(firsts * np.cos(angles) + across * np.sin(angles))
