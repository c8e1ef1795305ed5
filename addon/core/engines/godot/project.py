"""Passes settings to Godot: through glTF extras, and in scripts and files beside the .glb."""

import zlib
from pathlib import Path

from ...formats.gltf import Json

_IMPORT_SCRIPT = "brushwork_import.gd"

# Godot's import settings. Its defaults would open cracks between walls, through LODs and vertex
# compression, and would extract and compress the images, including the light map. They would also
# drop so many keyframes that the vehicles of a train drift apart. Without a type and a path, which
# it replaces, Godot would import the level before the textures that the level refers to.
_SETTINGS = f"""[remap]

importer="scene"
importer_version=1
type="PackedScene"
path="res://.godot/imported/not_yet_imported.scn"

[params]

meshes/generate_lods=false
meshes/force_disable_compression=true
animation/remove_immutable_tracks=true
import_script/path="{_IMPORT_SCRIPT}"
gltf/embedded_image_handling=3
_subresources={{"nodes": {{"PATH:AnimationPlayer": {{"optimizer/enabled": false}}}}}}
"""


def hint(owner: Json, **values: object) -> None:
    """Store values for brushwork_import.gd in `extras["brushwork"]` of a node or a material.

    This overwrites an entity key named `brushwork`, whose value remains in `map_keys`.
    """
    extras = owner.setdefault("extras", {})
    known = extras.get("brushwork")
    extras["brushwork"] = (known if isinstance(known, dict) else {}) | values


def companions(output: Path) -> tuple[dict[str, str], list[str]]:
    """Return the files to write beside a .glb, as {name: text}, and notes for the user.

    Files that the user has edited are left out, so that they are not overwritten. So are those
    that are up to date, which an open Godot would load again.
    """
    files, notes = {}, []
    for script in sorted(Path(__file__).parent.glob("*.gd")):
        old = _read(output.with_name(script.name))
        if old is not None and old != _with_checksum(old.partition("\n")[2]):
            notes.append(f"{script.name} has your changes, and is left as it is")
        elif old != (new := _with_checksum(script.read_text(encoding="utf-8"))):
            files[script.name] = new
    settings = output.with_name(f"{output.name}.import")
    if (old := _read(settings)) is None:
        files[settings.name] = _SETTINGS
    elif 'import_script/path=""' in old:
        notes.append(
            f"{settings.name} has no import script: choose {_IMPORT_SCRIPT} in Godot's Import "
            "dock, or delete that file and export again"
        )
    return files, notes


def _with_checksum(script: str) -> str:
    """Prefix a script with its checksum, so that a later export can tell if it was edited."""
    checksum = f"{zlib.crc32(script.encode()):08x}"
    return (
        f"# From Brushwork ({checksum}). An export renews this file unless you change it.\n{script}"
    )


def _read(path: Path) -> str | None:
    return path.read_text(encoding="utf-8", errors="replace") if path.exists() else None
