"""Joins the nearest end to the track beside it."""

from .base import PickAction


class WeldAction(PickAction):
    shows_junctions = True
    operator = "object.weld_track"


ACTION = WeldAction
