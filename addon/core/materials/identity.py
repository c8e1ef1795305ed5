"""The text by which a material is known again, in a later import or in a saved file."""

from collections.abc import Callable
from dataclasses import fields, is_dataclass
from enum import Enum
from typing import Any

from ..digests import digest
from ..formats.images.image import Image
from .specs import MaterialSpec


def material_identity(spec: MaterialSpec, image_identity: Callable[[Image], str]) -> str:
    """A digest of every field. Those at their default are left out, so that more can be added."""

    def text_of(value: Any) -> str:
        if isinstance(value, Image):
            return image_identity(value)
        if isinstance(value, Enum):
            return str(value.value)
        if is_dataclass(value):
            value = tuple(getattr(value, each.name) for each in fields(value))
        return f"({', '.join(map(text_of, value))})" if isinstance(value, tuple) else repr(value)

    lines = [spec.name]
    for each in fields(spec)[1:]:
        value = getattr(spec, each.name)
        if value == each.default:
            continue
        for item in (value or [()]) if isinstance(value, tuple) else [value]:
            # Options pass through Blender's 32-bit floats on some ways here and not on others.
            text = f"{item:.5g}" if isinstance(item, int | float) else text_of(item)
            lines.append(f"{each.metadata.get('stored_as', each.name)}={text}")
    return digest("\n".join(lines).encode(errors="replace"), length=24)
