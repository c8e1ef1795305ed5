"""TrenchBroom's GameConfig.cfg. The whole file is one expression, which looks like JSON."""

from ...problems import DamageError
from .expressions import Expression, parse_expression
from .values import item_of

GAME_CONFIG = "GameConfig.cfg"


def read_model_scale(text: str) -> Expression:
    """The scale of a model whose class gives none. It may depend on the entity's keys."""
    try:
        config = parse_expression(text)
    except ValueError as error:
        raise DamageError(f"cannot be read: {error}") from error
    return lambda get: item_of(item_of(config(get), "entities"), "scale")
