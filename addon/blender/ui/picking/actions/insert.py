"""Adds a control point to the curve."""

from .base import PickAction


class InsertAction(PickAction):
    operator = "object.insert_curve_point"


ACTION = InsertAction
