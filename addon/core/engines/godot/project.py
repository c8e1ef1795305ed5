"""The files that go beside a level, so that Godot imports it as it should with no more steps."""

import zlib
from pathlib import Path

from ...formats.gltf import Json

# What the import script is told.


def hint(owner: Json, **values: object) -> None:
    """A map's key of the same name gives way. It is still in `map_keys`."""
    extras = owner.setdefault("extras", {})
    known = extras.get("brushwork")
    extras["brushwork"] = (known if isinstance(known, dict) else {}) | values


IMPORT_SCRIPT, WALK_SCRIPT = "brushwork_import.gd", "brushwork_walk.gd"

# Levels of detail and compressed vertices open cracks between walls, and extracted images would
# be compressed, the light map too.
_SETTINGS = f"""[remap]

importer="scene"
importer_version=1

[params]

meshes/generate_lods=false
meshes/force_disable_compression=true
animation/remove_immutable_tracks=true
import_script/path="{IMPORT_SCRIPT}"
gltf/embedded_image_handling=3
"""


def companions(output: Path) -> tuple[dict[str, str], list[str]]:
    """Whatever the user has changed stays."""
    files, notes = {}, []
    for name in (IMPORT_SCRIPT, WALK_SCRIPT):
        old = _read(output.with_name(name))
        if old is None or old == _signed(old.partition("\n")[2]):
            files[name] = _signed(Path(__file__).with_name(name).read_text(encoding="utf-8"))
        else:
            notes.append(f"{name} has your changes, and is left as it is")
    settings = output.with_name(f"{output.name}.import")
    if (old := _read(settings)) is None:
        files[settings.name] = _SETTINGS
    elif 'import_script/path=""' in old:
        notes.append(
            f"{settings.name} has no import script: choose {IMPORT_SCRIPT} in Godot's Import "
            "dock, or delete that file and export again"
        )
    return files, notes


def _signed(script: str) -> str:
    mark = f"{zlib.crc32(script.encode()):08x}"
    return f"# From Brushwork ({mark}). An export renews this file unless you change it.\n{script}"


def _read(path: Path) -> str | None:
    return path.read_text(encoding="utf-8", errors="replace") if path.exists() else None
