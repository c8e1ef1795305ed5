"""What a click does. Each entry of `settings.ACTIONS` has a module here with an `ACTION` class."""

from importlib import import_module
from typing import TYPE_CHECKING

from bpy.types import Context

from ..settings import ACTIONS, picker_settings

if TYPE_CHECKING:
    from .base import PickAction


def current_action(context: Context) -> "PickAction":
    identifier = picker_settings(context).action
    label = next(label for each, label, *_ in ACTIONS if each == identifier)
    action: PickAction = import_module(f".{identifier.lower()}", __package__).ACTION(label)
    return action
