"""The table of model formats, and the checks that every model must pass."""

import re
import struct
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...problems import DamageError
from .ase import read_ase
from .bsp import BSP_SIGNATURE, read_bsp_model
from .lwo import read_lwo
from .md2 import read_md2
from .md3 import read_md3
from .md5 import read_md5
from .mdl import read_mdl
from .records import (
    MAX_FACES,
    MAX_MODEL_COORDINATE,
    MAX_SKIN_PIXELS,
    MAX_SURFACES,
    ModelFile,
    ModelSurface,
    check_count,
)
from .spr import read_spr
from .studio import read_studio

_TEXT_START = rb"(?:\xef\xbb\xbf)?(?:\s|//[^\r\n]*+)*+"


class _ModelFormat(NamedTuple):
    # A regex for the file's first bytes. Formats are detected by content, because three formats use
    # the suffix .mdl, and mods add more.
    signature: bytes
    read: Callable[[ModelFile], Iterator[ModelSurface]]


MODEL_FORMATS = (
    _ModelFormat(rb"IDPO|RAPO", read_mdl),
    _ModelFormat(rb"IDSP", read_spr),
    _ModelFormat(rb"IDST", read_studio),
    _ModelFormat(rb"IDP2", read_md2),
    _ModelFormat(rb"IDP3", read_md3),
    _ModelFormat(BSP_SIGNATURE, read_bsp_model),
    _ModelFormat(rb"FORM", read_lwo),
    _ModelFormat(_TEXT_START + rb"\*3DSMAX_ASCIIEXPORT", read_ase),
    _ModelFormat(_TEXT_START + rb"MD5Version", read_md5),
)


def read_model(file: ModelFile) -> list[ModelSurface]:
    """Parse a model, dropping empty surfaces and unused vertices. Raise `DamageError` if bad."""
    read = next((each.read for each in MODEL_FORMATS if re.match(each.signature, file.data)), None)
    if read is None:
        raise DamageError("is damaged, or is in a model format that is not read")
    surfaces, faces, skins = [], 0, {}
    try:
        with np.errstate(all="ignore"):
            for count, surface in enumerate(read(file), 1):
                check_count(count, MAX_SURFACES, "surfaces")
                check_count(faces := faces + len(surface.sizes), MAX_FACES, "faces")
                if surface.skin:
                    skins[id(surface.skin)] = surface.skin.pixels.indices.size
                    check_count(sum(skins.values()), MAX_SKIN_PIXELS, "pixels")
                surfaces += [_checked(surface)] if len(surface.corners) else []
    except (struct.error, ValueError, IndexError, OverflowError) as error:
        raise DamageError("is cut short or damaged") from error
    return surfaces


def _checked(surface: ModelSurface) -> ModelSurface:
    used, corners = np.unique(surface.corners, return_inverse=True)
    positions = surface.positions[used]
    if used[0] < 0 or not (np.abs(positions) <= MAX_MODEL_COORDINATE).all():
        raise ValueError("a vertex is nowhere")
    # Replace NaN and huge values with 0. Exporters leave them on zero-area faces, and the games
    # accept such models.
    uvs, normals, uv_matrix = (
        each if each is None else np.where(np.abs(each) <= MAX_MODEL_COORDINATE, each, 0.0)
        for each in (surface.uvs, surface.normals, surface.uv_matrix)
    )
    assert uvs is not None
    surface = replace(surface, positions=positions, corners=corners.astype(np.int64))
    return replace(surface, uvs=uvs, normals=normals, uv_matrix=uv_matrix)
