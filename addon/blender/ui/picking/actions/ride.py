"""Animates the active object along the curve."""

from .place import PlaceAction


class RideAction(PlaceAction):
    operator = "object.ride_curve"
    options = ("speed", "offset", "height", "reverse")


ACTION = RideAction
