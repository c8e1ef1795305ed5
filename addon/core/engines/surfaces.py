"""What the game makes of each texture, as words that a .blend can keep."""

from collections import defaultdict
from collections.abc import Iterable

from ..materials.surface_types import SurfaceType

SKY, LIQUID, PASSABLE, TWO_SIDED = "sky", "liquid", "passable", "two_sided"


def surface_words(surface_types: Iterable[SurfaceType]) -> dict[str, list[str]]:
    """By the texture's name, in lower case. One of which there is nothing to say is left out."""
    words: dict[str, set[str]] = defaultdict(set)
    for each in surface_types:
        facts = {SKY: each.sky, LIQUID: each.liquid, PASSABLE: each.is_passable}
        facts[TWO_SIDED] = each.liquid or each.texture.shader.two_sided
        words[each.texture.name.lower()].update(word for word, holds in facts.items() if holds)
    return {name: sorted(each) for name, each in words.items() if each}
