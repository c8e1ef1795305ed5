"""A level's light map, with the light styles that flicker or can be switched on and off.

A game keeps each style's light apart, and adds the styles up for every frame. Here one image has
the sum as the level starts, and *layers* have the light of each style that can change. Styles that
never light the same place share a layer, so that a material needs few images.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Ints
from ..formats.images.image import MAX_IMAGE_SIDE
from ..games.entities import GameEntity, KeyValues
from ..games.lights import BRIGHTEST, STYLES, LightRules, style_levels
from ..problems import DamageError

# The empty texels between two charts of an atlas. Each chart spreads into one of them.
GAP = 2
# The middle of the 2 by 2 texels at a light map's origin, which light a face evenly.
EVEN_LIGHT = 0.5
# EEVEE allows few images per material. A style that finds no room keeps its starting value.
MAX_LAYERS = 8
# The compilers give the lights that can be switched the styles from this number on.
FIRST_SWITCHED = 32
_AROUND = ((1, 1), (-1, 1), (1, -1), (-1, -1), (1, 0), (-1, 0), (0, 1), (0, -1), (0, 0))


class LightStyle(NamedTuple):
    number: int
    levels: tuple[float, ...] = (1.0,)  # A cycle of factors on the light, played at ten a second.
    switch: str = ""  # The `targetname` of the lights, if the game can switch them.
    is_on: bool = True  # Whether the light is on when the level starts.

    @property
    def start(self) -> float:
        """The factor on the style's light when the level starts."""
        return self.levels[0] * self.is_on

    @property
    def can_change(self) -> bool:
        return bool(self.switch) or set(self.levels) != {self.start}


# Where the styles add up to more than an image holds, this style has a third of the rest. It starts
# at 0 and always plays at 3, so that switching one of those lights off leaves the others whole.
EXCESS = LightStyle(255, (3.0,), is_on=False)


class StyleLayer(NamedTuple):
    # (height, width, 4), bottom row first: the light at full strength, then its style's number.
    pixels: NDArray[np.uint8]
    styles: tuple[LightStyle, ...]


class LightMap(NamedTuple):
    # (height, width, 3), bottom row first, with every style at its starting value.
    values: NDArray[np.uint8]
    layers: tuple[StyleLayer, ...] = ()


class StyleLight(NamedTuple):
    """The light of one style, at full strength, on the texels that it reaches."""

    rows: Ints  # Indices into a list of texels. None occurs twice.
    values: Floats  # (n, 3), from 0 to 255.


def compiled_styles(
    entities: Sequence[GameEntity], world: KeyValues, rules: LightRules
) -> list[LightStyle]:
    """List the styles by their numbers, as the game sets them up from a compiled level's lights."""
    styles = [LightStyle(number) for number in range(255)]
    for number, pattern in enumerate(STYLES):
        styles[number] = LightStyle(number, style_levels(pattern) or (1.0,))

    for entity in filter(rules.is_light, entities):
        if FIRST_SWITCHED <= (number := int(entity.number("style"))) < len(styles):
            light = rules.read(entity, world).light
            # A named light ignores the numbered styles, so this can only be its own `pattern`.
            levels = style_levels(light.style) or (1.0,)
            styles[number] = LightStyle(number, levels, entity.link_name, light.is_on)

    return styles


def check_light_map_size(size: tuple[int, int]) -> None:
    if max(size) > MAX_IMAGE_SIDE:
        raise DamageError(f"has more light than fits an image of {MAX_IMAGE_SIDE} a side")


def light_map_of(
    size: tuple[int, int],
    places: Ints,
    values: Floats,
    unlit: float,
    styled: Mapping[LightStyle, StyleLight] | None = None,
) -> LightMap:
    """Draw texels into an atlas, at their (n, 2) `places`. `values` is their light without styles.

    The 2 by 2 texels at the origin get the value `unlit`.
    """
    rounded, layers = with_styles(size, places, values, styled or {})
    image = image_of(size, places, rounded)
    image[:2, :2] = unlit
    return LightMap(image, layers)


def image_of(size: tuple[int, int], places: Ints, pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Draw (n, channels) pixels, each dilated into the margin where a mipmap would sample."""
    (width, height), (cells, steps) = size, _cells(places, size[0])
    padded = np.zeros((height + 2, width + 2, pixels.shape[1]), dtype=np.uint8)
    for step in steps.tolist():
        padded.reshape(-1, pixels.shape[1])[cells + step] = pixels
    return padded[1:-1, 1:-1]


def with_styles(
    size: tuple[int, int], places: Ints, values: Floats, styled: Mapping[LightStyle, StyleLight]
) -> tuple[NDArray[np.uint8], tuple[StyleLayer, ...]]:
    """Return the texels' light with the styles added as they start, and the styles' layers."""
    totals, can_change = values.astype(np.float32), np.zeros(len(values), np.bool_)
    for style, light in styled.items():
        totals[light.rows] += style.start * light.values
        can_change[light.rows] |= style.can_change
    rows = np.flatnonzero(can_change)
    excess = StyleLight(rows, (totals[rows].astype(np.float64) - BRIGHTEST) / EXCESS.levels[0])
    return _as_bytes(totals), _layers(size, places, {**styled, EXCESS: excess}) if len(rows) else ()


def _layers(
    size: tuple[int, int], places: Ints, styled: Mapping[LightStyle, StyleLight]
) -> tuple[StyleLayer, ...]:
    """Draw the styles that can change into as few layers as they need."""
    (width, height), (cells, steps) = size, _cells(places, size[0])
    layers: list[tuple[NDArray[np.uint8], list[LightStyle]]] = []
    for style, light in sorted(styled.items(), key=lambda item: -len(item[1].rows)):
        rounded = _as_bytes(light.values)
        is_lit = rounded.any(axis=1)
        if not (style.can_change and is_lit.any()):
            continue
        # A filtered sample near a lit texel blends its neighbours, so they must name its style too.
        lit = cells[light.rows[is_lit]]
        claimed = lit[:, np.newaxis] + steps
        layer = next((each for each in layers if not each[0][claimed, 3].any()), None)
        if layer is None and len(layers) < MAX_LAYERS:
            layers.append(layer := (np.zeros(((height + 2) * (width + 2), 4), np.uint8), []))
        if layer:
            pixels, styles = layer
            pixels[lit, :3], pixels[claimed, 3] = rounded[is_lit], style.number
            styles.append(style)
    return tuple(
        StyleLayer(pixels.reshape(height + 2, width + 2, 4)[1:-1, 1:-1], tuple(sorted(styles)))
        for pixels, styles in layers
    )


def _cells(places: Ints, width: int) -> tuple[Ints, Ints]:
    """Index texels in a flat image that has a border. Also returns the steps to 3 by 3 of them."""
    cells: Ints = (places[:, 1] + 1) * (width + 2) + places[:, 0] + 1
    return cells, np.array([right + up * (width + 2) for right, up in _AROUND], np.int64)


def _as_bytes(values: NDArray[np.floating[Any]]) -> NDArray[np.uint8]:
    return values.round().clip(0, BRIGHTEST).astype(np.uint8)
