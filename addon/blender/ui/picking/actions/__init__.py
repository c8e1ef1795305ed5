"""What a click does: a module for each row of `settings.ACTIONS`, with its `ACTION`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ..settings import ACTIONS, picker_settings

if TYPE_CHECKING:
    from .base import PickAction


def current_action(context: Any) -> "PickAction":
    identifier = picker_settings(context).action
    label = next(label for each, label, *_ in ACTIONS if each == identifier)
    action: PickAction = import_module(f".{identifier.lower()}", __package__).ACTION(label)
    return action
