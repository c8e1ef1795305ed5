"""Converts a route, or a part of any kind of spline, to the points of one Bezier spline."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, dot, lengths, owners_of, ranges
from .frames import Frames, frames_at, frames_at_parameters
from .routes import MIN_SECTION, RouteSection
from .segments import WEIGHT
from .world_curves import WorldSpline

# To convert a rational or higher-order segment to Bezier, split it into this many cubic segments.
# The error is then under a millionth.
PARTS = 8
# Skip a Bezier segment shorter than this, in `t`, because it would duplicate a control point.
MIN_SPAN = 1e-4
# A segment's bend is measured in this many steps.
SAMPLE_STEPS = 16


class Stretches(NamedTuple):
    """Consecutive stretches of splines, each within one segment."""

    middles: Floats  # The parameter halfway along each stretch.
    heads: Frames
    tails: Frames
    steps: Floats  # How much `t` changes from head to tail.


class BezierPoints(NamedTuple):
    """The control points of an open Bezier spline, in world space."""

    positions: Floats  # (n, 3), as are the next three.
    handles_left: Floats
    handles_right: Floats
    ups: Floats
    radii: Floats
    widths: Floats  # How wide a ribbon of `track_width` 1 is at each point.


def segment_breaks(spline: WorldSpline) -> Floats:
    """Return the parameters between which a spline is, or is all but, a cubic."""
    is_cubic = not (spline.local[:, 4:].any() or np.abs(spline.local[:, 1:, WEIGHT]).max() > 1e-9)
    return np.arange(0, len(spline.local), 1 if is_cubic else 1 / PARTS, dtype=np.float64)


def stretches_between(spline: WorldSpline, parameters: Floats) -> Stretches:
    """Return the stretches between parameters that have a length, or else the first stretch."""
    firsts, lasts = parameters[:-1], parameters[1:]
    middles, steps = (firsts + lasts) / 2, lasts - firsts
    segments = np.floor(middles).astype(np.int64)
    heads, tails = (
        frames_at(spline, segments % len(spline.local), t - segments) for t in (firsts, lasts)
    )
    sizes = lengths(tails.points - heads.points) + lengths(heads.velocities) * np.abs(steps)
    kept = (sizes > MIN_SECTION) & (np.abs(steps) > MIN_SPAN)
    kept[0] |= not kept.any()
    heads, tails = (Frames(*(column[kept] for column in each)) for each in (heads, tails))
    return Stretches(middles[kept], heads, tails, steps[kept])


def sample_places(spline: WorldSpline) -> tuple[Ints, Floats]:
    """Return the segments and `t` of SAMPLE_STEPS even steps in each segment, ends included."""
    segments, steps = np.divmod(np.arange(len(spline.local) * (SAMPLE_STEPS + 1)), SAMPLE_STEPS + 1)
    return segments, steps / SAMPLE_STEPS


def divided(spline: WorldSpline, parts: Floats) -> Stretches:
    """Cut each segment evenly into at least its number of `parts`, and at most SAMPLE_STEPS."""
    counts = np.ceil(parts).clip(1, SAMPLE_STEPS).astype(np.int64)
    owners = owners_of(counts)
    breaks = owners + ranges(np.zeros_like(counts), counts) / counts[owners]
    return stretches_between(spline, np.append(breaks, len(counts)))


def bezier_through(sections: Sequence[RouteSection]) -> BezierPoints:
    """Make one Bezier spline that follows a route. The route must have a non-zero length."""
    return bezier_of(
        [stretches_between(s.spline, s.parameters(segment_breaks(s.spline))) for s in sections]
    )


def bezier_of(parts: Sequence[Stretches]) -> BezierPoints:
    heads = Frames(*map(np.concatenate, zip(*(each.heads for each in parts), strict=True)))
    tails = Frames(*map(np.concatenate, zip(*(each.tails for each in parts), strict=True)))
    thirds = np.concatenate([each.steps for each in parts])[:, np.newaxis] / 3
    ahead, behind = heads.velocities * thirds, tails.velocities * thirds
    at = Frames(*(np.concatenate([a, b[-1:]]) for a, b in zip(heads, tails, strict=True)))
    lefts = at.points - np.concatenate([ahead[:1], behind])
    rights = at.points + np.concatenate([ahead, behind[-1:]])
    return BezierPoints(at.points, lefts, rights, at.ups, at.radii, at.widths)


def tilts_towards(spline: WorldSpline, parameters: Floats, ups: Floats) -> Floats:
    """Return the tilt to add at each parameter so that the spline's up vector matches `ups`."""
    frames = frames_at_parameters(spline, parameters)
    return np.unwrap(np.arctan2(-dot(ups, frames.lefts), dot(ups, frames.ups)))
