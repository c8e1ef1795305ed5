"""Tessellates splines into polylines as Blender does, and computes Blender's twist along them.

A spline with a ribbon is subdivided further, as finely as the ribbon needs.
An edge's start is called its head, and its end its tail.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Bools, Floats, Ints, cross, dot, lengths, owners_of, ranges, starts_of, unit
from .segments import POSITION, RADIUS, TILT, Segments, points_around, segments_of
from .splines import Splines, SplineType, Twist, without_invalid_nurbs

# Drop a polyline edge that is shorter than this fraction of its distance from the origin.
MIN_EDGE = 1e-7
# A unit direction counts as vertical if its horizontal part is shorter than this.
MIN_LEAN = 1e-5
# Sample tangents this far inside a segment, in `t`. At an end whose Bezier handle has no length,
# the tangent is zero.
TANGENT_INSET = 1e-6
# `direction @` this matrix gives the horizontal vector to the direction's left.
ROTATE_LEFT = np.array([(0.0, 1, 0), (-1, 0, 0), (0, 0, 0)])
# Directions whose cosine is nearer than this to -1 are opposite, and have no shortest rotation.
OPPOSITE = 1e-9
# A ribbon's borders may stray from the true curve's by this fraction of its width.
RIBBON_TOLERANCE = 0.0025
# The steps that a ribbon needs are estimated from this many samples in each segment.
RIBBON_SAMPLES = 16
# These limits keep a hair-thin ribbon, or one that tapers to a point, from using up the memory. The
# second is a fraction of the segment's greatest width.
MAX_RIBBON_STEPS, MIN_TAPER = 2048, 0.1


@dataclass(frozen=True, eq=False)
class Polylines:
    """The tessellated splines of many curves, each in its object's local space."""

    segments: Segments
    cyclic: Bools  # (splines,)
    starts: Ints  # (splines + 1,) each spline's first edge. A zero-length spline is empty.
    splines: Ints  # (edges,) the spline that each edge belongs to.
    parameters: Floats  # (edges, 2) the spline's parameter at each edge's head and tail.
    ends: Floats  # (edges, 2, 5) the position, radius and tilt at head and tail.
    directions: Floats  # (edges, 3)
    lefts: Floats  # (edges, 3) the unit vector to each edge's left, before any tilt.

    @cached_property
    def _firsts_and_lasts(self) -> tuple[Ints, Ints]:
        drawn = np.flatnonzero(np.diff(self.starts))
        return self.starts[drawn], self.starts[drawn + 1] - 1

    @cached_property
    def following(self) -> Ints:
        """The edge after each edge, or the edge itself at an open end."""
        following, (firsts, lasts) = np.arange(1, len(self.splines) + 1), self._firsts_and_lasts
        following[lasts] = np.where(self.cyclic[self.splines[lasts]], firsts, lasts)
        return following

    @cached_property
    def sections(self) -> Floats:
        """The (edges, 2, 3) normals of the bevel's cross-section at both ends of each edge."""
        sections, (firsts, lasts) = np.empty((len(self.splines), 2, 3)), self._firsts_and_lasts
        sections[:, 1] = unit(self.directions + self.directions[self.following])
        sections[1:, 0] = sections[:-1, 1]
        sections[firsts, 0] = sections[lasts, 1]
        for edges, end, inwards in ((firsts, 0, 1), (lasts, 1, -1)):
            open_ends = edges[~self.cyclic[self.splines[edges]]]
            inside = self.parameters[open_ends, end] + inwards * TANGENT_INSET
            sections[open_ends, end] = unit(
                self.segments.velocities(self.splines[open_ends], inside)
            )
        return sections

    @cached_property
    def section_distances(self) -> Floats:
        """The (edges, 2) distances of those cross-sections from the origin."""
        return dot(self.sections, self.ends[..., POSITION])


def polylines_of(splines: Splines, widths: Floats | None = None) -> Polylines:
    """Tessellate splines. `widths` has the width of each spline's ribbon, or 0 if it has none."""
    splines = without_invalid_nurbs(splines)
    segments, cyclic = segments_of(splines), splines.settings["cyclic"]
    widths = np.zeros(len(splines)) if widths is None else widths
    owners, parameters, ends = _edges(splines, segments, widths)
    starts = starts_of(np.bincount(owners, minlength=len(splines)))
    directions = unit(ends[:, 1, POSITION] - ends[:, 0, POSITION])
    lefts = _lefts(directions, owners, starts)
    return Polylines(segments, cyclic, starts, owners, parameters, ends, directions, lefts)


def _edges(splines: Splines, segments: Segments, widths: Floats) -> tuple[Ints, Floats, Floats]:
    """Tessellate the splines, leaving out edges of zero length.

    Return the arrays for the `splines`, `parameters` and `ends` fields of `Polylines`.
    """
    counts = np.diff(segments.starts)
    steps, spans = _steps(splines, segments, widths > 0)
    limits = np.full(len(steps), MIN_EDGE)
    if len(rows := np.flatnonzero(widths.repeat(counts))):
        # Divide Blender's own steps, so that a ribbon passes through the points that are drawn.
        parts = -(-_ribbon_steps(segments, rows, widths) // steps[rows])
        steps[rows] *= parts
        # Far from the origin, these parts can be shorter than the control points' rounding.
        limits[rows] /= parts
    stretches = owners_of(steps)
    owners = owners_of(counts)[stretches]
    fractions = ranges(np.zeros_like(steps), steps)[:, np.newaxis] + np.arange(2)
    indices = stretches - segments.starts[owners]
    parameters = indices[:, np.newaxis] + (
        fractions * spans[stretches, np.newaxis] / steps[stretches, np.newaxis]
    )

    # Copy each edge's end point from the next edge's start, so that rounding leaves no crack.
    ends = np.empty((len(owners), 2, 5))
    ends[:, 0] = segments.values(owners, parameters[:, 0])
    ends[:-1, 1] = ends[1:, 0]
    lasts = np.flatnonzero(np.diff(owners, append=-1))
    ends[lasts, 1] = segments.values(owners[lasts], parameters[lasts, 1])

    heads, tails = ends[:, 0, POSITION], ends[:, 1, POSITION]
    kept = np.flatnonzero(lengths(tails - heads) > limits[stretches] * lengths(heads))
    return owners[kept], parameters[kept], ends[kept]


def _steps(splines: Splines, segments: Segments, has_ribbon: Bools) -> tuple[Ints, Ints]:
    """Return how many polyline edges start in each segment, and how many segments they span.

    A NURBS with `even_steps` and no ribbon is divided as a whole, so its first segment gets all its
    edges.
    """
    settings, counts = splines.settings, np.diff(segments.starts)
    resolutions, kinds = np.maximum(settings["resolution"], 1), settings["kind"]
    nurbs = (kinds == SplineType.NURBS) & settings["even_steps"] & ~has_ribbon
    steps = np.repeat(np.where(kinds == SplineType.POLY, 1, resolutions) * ~nurbs, counts)
    spans = np.ones_like(steps)

    bezier_counts = counts * (kinds == SplineType.BEZIER)
    rows, points = points_around(splines, bezier_counts), splines.points
    straight = points["vector_right"][rows[:, 1]] & points["vector_left"][rows[:, 2]]
    steps[ranges(segments.starts[:-1], bezier_counts)[straight]] = 1

    totals = resolutions * splines.control_edge_counts - ~settings["cyclic"]
    steps[segments.starts[:-1][nurbs]] = np.maximum(totals[nurbs], 1)
    spans[segments.starts[:-1][nurbs]] = counts[nurbs]
    return steps, spans


def _ribbon_steps(segments: Segments, rows: Ints, widths: Floats) -> Ints:
    """Return how many edges keep the ribbon of each segment in `rows` within its tolerance."""
    owners = owners_of(np.diff(segments.starts))[rows]
    t = np.linspace(0, 1 - TANGENT_INSET, RIBBON_SAMPLES + 1)
    parameters = (rows - segments.starts[owners])[:, np.newaxis] + t
    values = segments.values(owners.repeat(len(t)), parameters.ravel()).reshape(len(rows), -1, 5)
    # Measure how far each sample is from the straight line between its two neighbours.
    before, own, after = values[:, :-2], values[:, 1:-1], values[:, 2:]
    bulges, chords = own - (before + after) / 2, unit(after[..., POSITION] - before[..., POSITION])
    radii = np.abs(own[..., RADIUS])
    radii = np.maximum(radii, MIN_TAPER * radii.max(axis=1, keepdims=True))
    radii[radii == 0] = 1
    errors = lengths(cross(bulges[..., POSITION], chords)) / widths[owners, np.newaxis]
    errors = (errors + np.abs(bulges[..., RADIUS]) / 2) / radii + np.abs(bulges[..., TILT]) / 2
    # The error falls with the square of the step.
    steps = RIBBON_SAMPLES / 2 * np.sqrt(errors.max(axis=1) / RIBBON_TOLERANCE)
    return np.asarray(np.ceil(steps).clip(1, MAX_RIBBON_STEPS), np.int64)


def _lefts(directions: Floats, owners: Ints, starts: Ints) -> Floats:
    """Find each edge's horizontal left vector, without letting it flip in a vertical loop."""
    levels = directions @ ROTATE_LEFT
    lefts, leaning = unit(levels), lengths(levels) > MIN_LEAN
    # A vertical edge copies the left vector of the previous non-vertical edge, or else the next.
    places, vertical = np.flatnonzero(leaning), np.flatnonzero(~leaning)
    lefts[vertical] = (0.0, 1.0, 0.0)
    if len(places) and len(vertical):
        after = np.searchsorted(places, vertical)
        for nearest in (after, after - 1):
            donors = places[nearest.clip(0, len(places) - 1)]
            same = owners[donors] == owners[vertical]
            lefts[vertical[same]] = lefts[donors[same]]

    # Rotate each left vector onto the next edge by the shortest rotation. If it then opposes that
    # edge's left vector, flip the left vectors from there on.
    heading, next_heading, left, next_left = directions[:-1], directions[1:], lefts[:-1], lefts[1:]
    agreement = dot(left, next_left) * (1 + dot(heading, next_heading))
    agreement -= dot(left, next_heading) * dot(heading, next_left)
    swaps = starts_of((agreement < -MIN_LEAN).astype(np.int64))[: len(owners)]
    lefts[(swaps - swaps[starts[owners]]) % 2 == 1] *= -1
    return lefts


def rolls_of(splines: Splines, polylines: Polylines) -> Floats:
    """Return Blender's twist at each edge's head and tail, as angles from `polylines.lefts`."""
    twists = splines.settings["twist"][polylines.splines]
    normals = _section_normals(splines, polylines)
    levels = normals @ ROTATE_LEFT
    levels[lengths(levels) <= MIN_LEAN] = (0.0, 1.0, 0.0)
    levels = unit(levels)

    angles = _minimum_twist(splines, polylines, normals, levels)
    angles[twists == Twist.Z_UP] = 0
    angles = angles[..., np.newaxis]
    lefts = levels * np.cos(angles) + cross(normals, levels) * np.sin(angles)
    bent = np.flatnonzero(twists == Twist.TANGENT)
    if len(bent):
        lefts[bent] = _binormals(splines, polylines, bent, normals[bent], levels[bent])

    directions = polylines.directions[:, np.newaxis]
    rolls = _angles(
        polylines.lefts[:, np.newaxis], _transported(lefts, normals, directions), directions
    )
    rolls[:, 1] = rolls[:, 0] + _wrapped(rolls[:, 1] - rolls[:, 0])
    return rolls


def _wrapped(angles: Floats) -> Floats:
    """Wrap angles to between -π and π."""
    return (angles + np.pi) % (2 * np.pi) - np.pi


def _section_normals(splines: Splines, polylines: Polylines) -> Floats:
    """Return the (edges, 2, 3) normals of the bevel's cross-sections at both ends of each edge.

    On an open NURBS with Minimum twist, the first normal follows the control polygon's first edge.
    """
    settings, normals = splines.settings, polylines.sections.copy()
    is_nurbs = (settings["kind"] == SplineType.NURBS) & (settings["twist"] == Twist.MINIMUM)
    chosen = np.flatnonzero(is_nurbs & ~settings["cyclic"] & (np.diff(polylines.starts) > 0))
    firsts, positions = splines.starts[chosen], splines.points["position"]
    legs = unit((positions[firsts + 1] - positions[firsts]).astype(np.float64))
    has_length = np.flatnonzero(legs.any(axis=1))
    normals[polylines.starts[chosen[has_length]], 0] = legs[has_length]
    return normals


def _minimum_twist(
    splines: Splines, polylines: Polylines, normals: Floats, levels: Floats
) -> Floats:
    """Return the (edges, 2) roll angles of a minimum-twist frame that starts horizontal.

    After one lap of a closed spline, the frame no longer matches its start. That error is spread
    evenly over the edges.
    """
    heads, tails = normals[:, 0], normals[:, 1]
    steps = _angles(levels[:, 1], _transported(levels[:, 0], heads, tails), tails)
    totals = np.concatenate([[0.0], steps.cumsum()])
    owners, edges = polylines.splines, np.arange(len(steps))
    firsts, ends = polylines.starts[owners], polylines.starts[owners + 1]
    whole = totals[ends] - totals[firsts]
    fractions = _wrapped(whole) / (ends - firsts) * polylines.cyclic[owners]

    is_late = polylines.cyclic & (splines.settings["twist"] == Twist.MINIMUM)
    origins = np.where(is_late[owners], _joints_before_start(splines, polylines)[owners], firsts)
    angles = totals[:-1] - totals[origins] + whole * (edges < origins)
    angles -= fractions * ((edges - origins) % (ends - firsts) + is_late[owners])
    return np.column_stack([angles, angles + steps - fractions])


def _joints_before_start(splines: Splines, polylines: Polylines) -> Ints:
    """Return the edge at which each closed spline's twist starts to accumulate.

    For a Bezier, this is the edge before its last segment. Otherwise it is the last edge.
    """
    is_last = polylines.parameters[:, 0] >= splines.settings["count"][polylines.splines] - 1
    counts = np.bincount(polylines.splines[is_last], minlength=len(splines))
    is_bezier = splines.settings["kind"] == SplineType.BEZIER
    is_shifted = is_bezier & (counts < np.diff(polylines.starts))
    joints: Ints = polylines.starts[1:] - counts * is_shifted - 1
    return joints


def _binormals(
    splines: Splines, polylines: Polylines, edges: Ints, normals: Floats, levels: Floats
) -> Floats:
    """Return the left vectors for Tangent twist: a Bezier's binormals, kept from flipping."""
    owners = polylines.splines[edges]
    heads, tails = polylines.parameters[edges].T
    # Where two segments meet, sample the curvature of the second.
    next_heads = polylines.parameters[polylines.following[edges], 0]
    tails = np.where(next_heads == heads, tails - 2 * TANGENT_INSET, next_heads)
    velocities = polylines.segments.velocities
    bends = [velocities(owners, t + TANGENT_INSET) - velocities(owners, t) for t in (heads, tails)]
    lefts = unit(cross(normals, np.stack(bends, axis=1)))
    totals = starts_of((dot(bends[0], bends[1]) < 0).astype(np.int64))
    flips = np.column_stack([totals[:-1], totals[1:]])
    flips -= flips[np.searchsorted(edges, polylines.starts[owners]), :1]
    lefts[flips % 2 == 1] *= -1
    is_bezier = splines.settings["kind"][owners, np.newaxis] == SplineType.BEZIER
    return np.where((is_bezier & (lengths(lefts) > 0))[..., np.newaxis], lefts, levels)


def _transported(vectors: Floats, old: Floats, new: Floats) -> Floats:
    """Rotate vectors perpendicular to `old` by the shortest rotation from `old` to `new`."""
    fractions = dot(vectors, new) / np.maximum(1 + dot(old, new), OPPOSITE)
    rotated: Floats = vectors - fractions[..., np.newaxis] * (old + new)
    return rotated


def _angles(firsts: Floats, seconds: Floats, axes: Floats) -> Floats:
    """Return the angle from each first vector to the second, anticlockwise about its axis."""
    angles: Floats = np.arctan2(dot(cross(firsts, seconds), axes), dot(firsts, seconds))
    return angles
