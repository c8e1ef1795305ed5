"""Paths as the games' files write them: in any case, and with either slash."""


def path_parts(path: str) -> list[str]:
    """The folders and file of a path, as they are compared."""
    return [word for word in path.lower().replace("\\", "/").split("/") if word not in ("", ".")]
