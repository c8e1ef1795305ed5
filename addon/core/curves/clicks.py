"""What the picking tool remembers from one click to the next."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

# A click within this many pixels of the last one counts as a repeated click.
REPEAT_PIXELS = 4


@dataclass(frozen=True, slots=True)
class Click:
    pixel: tuple[int, int]
    curve: Hashable

    def is_near(self, pixel: tuple[int, int]) -> bool:
        return math.dist(pixel, self.pixel) <= REPEAT_PIXELS

    def index_in(self, stack: Sequence[Hashable], step: bool) -> int:
        """Return the clicked curve's index in `stack`, the curves under the pointer, or else 0.

        With `step`, return the index of the curve after it, wrapping round at the end.
        """
        return (stack.index(self.curve) + step) % len(stack) if self.curve in stack else 0
