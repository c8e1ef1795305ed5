"""`TrackNetwork`: tracks and their junctions for a game, with the viewport's rays and routes."""

import json
import math
import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Floats
from ..geometry.boxes import BoxIndex
from ..geometry.rays import checked_ray
from . import TOLERANCE
from .contacts import CurveSurface, contacts_along
from .junctions import Junction, Junctions, Stop
from .polynomials import Triple, difference, inner
from .routes import shortest_route
from .tracks import Track, rungs_of
from .world_curves import CurveLocation, WorldSpline, location_at

FORMAT, VERSION = "brushwork-tracks", 1
# The decimals that a file keeps of each number.
DECIMALS = 6
_OPTIONAL = ("handles", "width", "bank", "closed", "resolution")


class TrackJunction(NamedTuple):
    """The `end` of `track`, "start" or "end", meets the track `onto` at the distance `along`."""

    track: str
    end: str
    onto: str
    along: float
    direction: int  # As in `Junction`.


@dataclass(frozen=True, slots=True)
class TrackHit:
    """A place on a track. The fields mean what those of `CurveHit` do."""

    track: str
    along: float
    offset: float
    point: Triple
    tangent: Triple
    left: Triple
    up: Triple
    location: Triple
    distance: float
    length: float


class TrackLeg(NamedTuple):
    track: str
    start: float
    end: float

    @property
    def length(self) -> float:
        return abs(self.end - self.start)


class TrackRoute(NamedTuple):
    length: float
    legs: tuple[TrackLeg, ...]


class TrackNetwork:
    """Casts rays at tracks, and finds routes along them.

    Without `junctions`, an end joins any track within `tolerance` of it.
    """

    def __init__(
        self,
        tracks: Iterable[Track],
        junctions: Iterable[TrackJunction] | None = None,
        *,
        tolerance: float = TOLERANCE,
    ) -> None:
        self.tracks: dict[str, Track] = {}
        for track in tracks:
            if self.tracks.setdefault(track.name, track) is not track:
                raise ValueError(f"two tracks are named {track.name}")
            if not track.spline.curve.drawn_splines:
                raise ValueError(f"{track.name} has no length")
        self._names = {track.spline: name for name, track in self.tracks.items()}
        curves = [spline.curve for spline in self._names]
        self._surfaces = [CurveSurface(c, c.collider.mesh, c.matrix) for c in curves]
        boxes = np.array([c.collider.mesh.box + c.shift for c in curves]).reshape(-1, 2, 3)
        self._index, self._tolerance = BoxIndex(boxes[:, 0], boxes[:, 1]), tolerance
        if junctions is not None:
            self.junctions = list(junctions)
            for each in self.junctions:
                self._spline(each.track)
                self._spline(each.onto)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "TrackNetwork":
        """Read a file of File > Export > Track Network. Raises `ValueError` for any other."""
        data = json.loads(Path(path).read_bytes())
        if not isinstance(data, dict) or data.get("format") != FORMAT:
            raise ValueError(f"{path} is not a track network")
        if data.get("version") != VERSION:
            raise ValueError(f"{path} has version {data.get('version')}, and not {VERSION}")
        try:
            tracks = [
                Track(each["name"], each["points"], **{k: each[k] for k in _OPTIONAL if k in each})
                for each in data["tracks"]
            ]
            junctions = [
                TrackJunction(*(each[name] for name in TrackJunction._fields))
                for each in data.get("junctions", ())
            ]
        except KeyError as error:
            raise ValueError(f"{path} lacks {error}") from None
        return cls(tracks, junctions if "junctions" in data else None)

    def to_json(self) -> str:
        """Return the text that `load` reads, with a line for each track and junction."""
        tracks = ",\n".join(json.dumps(_described(each)) for each in self.tracks.values())
        junctions = ",\n".join(json.dumps(each._asdict()) for each in self.junctions)
        return (
            f'{{"format": "{FORMAT}", "version": {VERSION},\n'
            f'"tracks": [\n{tracks}\n],\n"junctions": [\n{junctions}\n]}}\n'
        )

    @cached_property
    def junctions(self) -> list[TrackJunction]:
        finder = Junctions.among(list(self._names), self._tolerance)
        return named_junctions(finder, self._names)

    def cast(
        self,
        origin: Iterable[float],
        direction: Iterable[float],
        *,
        radius: float = 0.0,
        spread: float = 0.0,
    ) -> TrackHit | None:
        """Return the nearest hit, or None. The arguments are those of `CurvePicker.cast`."""
        contacts = contacts_along(
            checked_ray(origin, direction, radius, spread),
            lambda probe: [self._surfaces[row] for row in sorted(self._index.reached(probe))],
        )
        if (contact := next(contacts, None)) is None:
            return None
        name = self._names[contact.surface.curve.spline(0)]
        return _hit(name, contact.on_curve, contact.location, contact.distance)

    def at(self, track: str, along: float, offset: float = 0.0) -> TrackHit:
        """Return the place at a distance along a track. Distances wrap round a closed track."""
        spline = self._spline(track)
        spline.check_distance(along, offset)
        place = location_at(spline, spline.parameter(along))
        x, y, z = (a + offset * b for a, b in zip(place.point, place.left, strict=True))
        return _hit(track, place, (x, y, z), 0.0)

    def route(
        self,
        start_hit: TrackHit,
        end_hit: TrackHit,
        other_way: bool = False,
        *,
        reversing: bool = True,
    ) -> TrackRoute | None:
        """Return the shortest route, or None. The arguments are those of `CurvePicker.route`."""
        start, goal = (Stop(self._spline(hit.track), hit.along) for hit in (start_hit, end_hit))
        on = self._junctions_on.__getitem__
        sections = shortest_route(on, start, goal, other_way=other_way, reversing=reversing)
        if sections is None:
            return None
        legs = tuple(TrackLeg(self._names[spline], *span) for spline, *span in sections)
        return TrackRoute(math.fsum(leg.length for leg in legs), legs)

    def _spline(self, name: str) -> WorldSpline:
        if name not in self.tracks:
            raise ValueError(f"there is no track named {name!r}")
        return self.tracks[name].spline

    @cached_property
    def _junctions_on(self) -> dict[WorldSpline, list[Junction]]:
        found = defaultdict(list)
        for each in self.junctions:
            own, other = self._spline(each.track), self._spline(each.onto)
            end = Stop(own, own.length if each.end == "end" else 0.0)
            for spline in {own, other}:
                found[spline].append(
                    Junction(end, Stop(other, each.along).within(), each.direction)
                )
        return found


def named_junctions(finder: Junctions, names: dict[WorldSpline, str]) -> list[TrackJunction]:
    """List the junctions between the splines that have names."""
    return [
        TrackJunction(
            name,
            "end" if each.end.along else "start",
            names[each.onto.spline],
            round(each.onto.along, DECIMALS),
            each.direction,
        )
        for spline, name in names.items()
        for each in finder.at_ends(spline)
        if each.is_joined and each.onto.spline in names
    ]


def _hit(track: str, place: CurveLocation, location: Triple, distance: float) -> TrackHit:
    offset = inner(difference(location, place.point), place.left)
    axes = (place.tangent, place.left, place.up)
    return TrackHit(
        track, place.along, offset, place.point, *axes, location, distance, place.length
    )


def _described(track: Track) -> dict[str, Any]:
    def listed(values: Sequence[float] | Floats | None) -> Any:
        return None if values is None else (np.round(values, DECIMALS) + 0.0).tolist()

    return {
        "name": track.name,
        "closed": track.closed,
        "resolution": track.resolution,
        "length": round(track.spline.length, DECIMALS),
        **{name: listed(getattr(track, name)) for name in ("points", "handles", "width", "bank")},
        "rungs": listed(np.column_stack(rungs_of(track))),
    }
