"""Animates the selected objects along the curve, as a train."""

from .place import PlaceAction


class RideAction(PlaceAction):
    shift_hint = "Choose Vehicle, with Ctrl Another"
    operator = "object.ride_curve"
    options = ("speed", "acceleration", "braking", "gap", "offset", "height", "reverse")


ACTION = RideAction
