"""The one warning about the textures that were not found."""

from collections.abc import Sequence

from ..files.file_system import GameFileSystem
from ..formats.map.writing import NO_TEXTURE
from ..formats.paths import readings
from ..problems import a_few
from .textures import Texture


def is_missing(texture: Texture) -> bool:
    shader, parms = texture.shader, texture.shader.surface_parms or frozenset()
    needs_none = "nodraw" in parms or shader.is_volume or ("sky" in parms and texture.sky_box)
    names_none = shader.stages and not any(stage.image for stage in shader.stages)
    is_unnamed = texture.name.lower() in ("", NO_TEXTURE.lower())
    return not (texture.image or needs_none or names_none or is_unnamed)


def missing_report(missing: Sequence[str], total: int, files: GameFileSystem) -> str:
    """Its cause comes first, since the status bar and the sidebar show only its start."""
    report = f"{len(missing)} of {total} textures not found: {a_few(missing)}"
    if names := [_last_part(path) for path in files.absent]:
        return f"{a_few(names)} {'was' if len(names) == 1 else 'were'} not found. {report}"
    places = dict.fromkeys(str(search_path.path) for search_path in files.search_paths)
    return f"{report}. Looked in {a_few(list(places))}"


def _last_part(path: str) -> str:
    return readings(path)[-1].replace("\\", "/").rstrip("/").rpartition("/")[2] or path
