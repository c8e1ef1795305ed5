"""Cuts the spline in two."""

from .base import PickAction


class SplitAction(PickAction):
    operator = "object.split_curve"


ACTION = SplitAction
