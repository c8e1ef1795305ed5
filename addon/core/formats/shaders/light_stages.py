"""Recognises the stages by which q3map2 gives Quake 3 large light maps, and light styles.

The compiler writes shaders of its own for both. Such a stage maps an image by `tcGen lightmap`.
"""

import re
from collections.abc import Iterable
from dataclasses import replace

from .records import Factor, Stage, StyleStage, Wave
from .syntax import Block
from .values import first_word

_PAGE_FILE = re.compile(r".*/lm_([0-9]{4})(\.\w+)?")
# The engine doubles a light map as it loads it, but not a file that a stage names.
_FILE_GAIN = 0.5


def split_light_stages(
    stages: Iterable[Stage],
) -> tuple[tuple[Stage, ...], int, tuple[StyleStage, ...]]:
    """Return a shader's `stages`, its `light_page` and its `style_stages`."""
    kept: list[Stage] = []
    page, styles = -1, []
    for stage in stages:
        effects = stage.effects
        has_light_map_uvs = first_word(stage.words.after("tcgen")) == "lightmap"
        file = _PAGE_FILE.fullmatch(stage.image) if has_light_map_uvs else None
        is_light_map = file or (has_light_map_uvs and stage.is_lightmap)
        # A style's stage adds its light map to an earlier one, scaled by a wave.
        is_added = effects.factors[1] is Factor.ONE and any(each.is_lightmap for each in kept)
        if is_light_map and is_added and isinstance(effects.colour, Wave):
            shifts = (each.numbers[4:] for each in effects.tc_mods if each.kind == "transform")
            s, t = next(shifts, (0.0, 0.0))
            gain = (_FILE_GAIN if file else 1) / (_FILE_GAIN if page >= 0 else 1)
            gain /= 2 if stage.is_halved else 1
            styles.append(StyleStage(int(file[1]) if file else -1, (s, t), effects.colour, gain))
        elif file:
            page, words = int(file[1]), Block([*stage.words.words, "$lightmap"])
            effects = replace(effects, colour=(_FILE_GAIN,) * 3)
            kept.append(replace(stage, words=words, image="", effects=effects))
        else:
            kept.append(stage)
    return tuple(kept), page, tuple(styles)
