"""How an entity's keys change the way in which its faces are drawn."""

from dataclasses import dataclass

from ..arrays import Colour
from .keys import KeyValues

# The games keep an entity's opacity in a byte.
_LEAST_OPACITY = 0.5 / 255


@dataclass(frozen=True, slots=True)
class RenderMode:
    opacity: float | None = None  # None leaves it to the textures.
    adds: bool = False  # To what is behind it.
    colour: Colour | None = None  # As painted, in place of its textures.
    scroll: float = 0.0  # How fast those textures that can scroll do, in texels a second.

    @property
    def is_hidden(self) -> bool:
        return self.opacity is not None and self.opacity < _LEAST_OPACITY


NORMAL, HIDDEN = RenderMode(), RenderMode(opacity=0.0)


def read_alpha(entity: KeyValues) -> RenderMode:
    """The key of today's Quake engines. 0 is the same as no key."""
    alpha = entity.number("alpha")
    return RenderMode(opacity=min(alpha, 1.0)) if alpha else NORMAL
