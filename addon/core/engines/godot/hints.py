"""What the import script is told."""

from ...formats.gltf.document import Json


def hint(owner: Json, **values: object) -> None:
    """A map's key of the same name gives way. It is still in `map_keys`."""
    extras = owner.setdefault("extras", {})
    known = extras.get("brushwork")
    extras["brushwork"] = (known if isinstance(known, dict) else {}) | values
