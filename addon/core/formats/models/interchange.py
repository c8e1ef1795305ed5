"""Makes an OBJ, a glTF or an FBX safe to hand to Blender's importers.

Those importers open any path that a model names, so they are given a copy without the original
paths. Material libraries and buffers are copied under new names. Each image becomes a numbered
placeholder that is replaced after the import. Size limits are also checked here where possible, so
that Blender does not build a huge model first.
"""

import json
import re
import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from urllib.parse import unquote

from ...paths import decode_name, path_parts
from ...problems import DamageError
from ..text import decode_readable
from .records import MAX_BONES, MAX_FACES, MAX_FRAMES, MAX_SURFACES, ModelFile, check_count

# In a `SafeCopy`, image paths and material names are replaced by placeholders such as `3@`, where 3
# is an index into its `images` or `materials`.
PLACEHOLDER = re.compile(r"(\d{1,5})@")
# The longest array allowed in a model file. A model with `MAX_FACES` faces needs no more.
_MAX_ARRAY = 16 * MAX_FACES
_MAX_PATH = 4096
# The errors that a damaged file can raise, since its JSON can have any structure.
_MALFORMED = (struct.error, ValueError, LookupError, TypeError, AttributeError, ArithmeticError)


class AbsentFileError(DamageError):
    """A file that the model needs is missing. The message is its path."""


class ImageReference(NamedTuple):
    # The image's paths as the model spells them. An FBX has a relative and an absolute one.
    paths: tuple[str, ...]
    material: str = ""  # The OBJ material that uses the image.
    is_base_colour: bool = False
    is_embedded: bool = False  # The model file also contains the pixels.


@dataclass(slots=True)
class SafeCopy:
    # The files to write for Blender's importer, by name. The model itself is first.
    files: dict[str, bytes] = field(default_factory=dict)
    # The original of placeholder `3@` is at index 3.
    images: list[ImageReference] = field(default_factory=list)
    materials: list[str] = field(default_factory=list)  # OBJ material names, by placeholder number.
    # The .mtl files that were missing or could not be read.
    absent: list[str] = field(default_factory=list)

    def add_image(self, reference: ImageReference) -> str:
        """Register an image and return its placeholder."""
        self.images.append(reference)
        check_count(len(self.images), MAX_SURFACES, "images")
        return f"{len(self.images) - 1}@"


# OBJ

_CONTROL = re.compile(r"\\\n|[\0-\t\v-\x1f\x7f-\x9f]")
_LIBRARY = re.compile(r"^ *+mtllib ++(.*)", re.MULTILINE)
_MATERIAL = re.compile(r"^ *+usemtl ++(.*)", re.MULTILINE)
_NUMBERS = re.compile(r"[-+.\deE ]++")
_MAP_OPTIONS = re.compile(
    r"(?:-[a-z]++ ++(?:(?:[-+.\d][-+.\deE]*+|on|off|sphere|[rgbmlz]) ++)*+)*+"
)
# The statements of an .mtl that Blender reads, by their lower-case spelling.
_MTL_VALUES = {
    word.lower(): word
    for word in ("Ka", "Kd", "Ke", "Ks", "Ni", "Ns", "Pc", "Pcr", "Pm", "Pr", "Ps", "Tf", "d")
} | {word: word for word in ("illum", "aniso", "anisor")}
_MTL_MAPS = {
    f"map_{word.lower()}": f"map_{word}"
    for word in ("Bump", "Kd", "Ke", "Ks", "Ns", "Pm", "Pr", "Ps", "d", "refl")
} | {"bump": "map_Bump", "refl": "map_refl"}


def _copy_obj(file: ModelFile) -> SafeCopy:
    text, numbers = _plain_text(file.data), dict[str, int]()
    check_count(len(re.findall(r"(?m)^ *+f ", text)), MAX_FACES, "faces")
    check_count(len(re.findall(r"(?m)^ *+o ", text)), MAX_FRAMES, "objects")
    text = _MATERIAL.sub(
        lambda m: f"usemtl {numbers.setdefault(m[1].strip(), len(numbers))}@", text
    )
    check_count(len(numbers), MAX_SURFACES, "surfaces")
    copy = SafeCopy(materials=list(numbers))
    libraries = "\n".join(map(_plain_text, _libraries(text, file, copy)))
    text = _LIBRARY.sub("", text).replace("mtllib", "_")
    copy.files["model.obj"] = f"mtllib model.mtl\n{text}\n".encode()
    copy.files["model.mtl"] = "".join(_mtl_lines(libraries, numbers, copy)).encode()
    return copy


def _plain_text(data: bytes) -> str:
    """Decode text, join continued lines, and turn tabs and control characters into spaces."""
    return _CONTROL.sub(" ", decode_readable(data))


def _libraries(text: str, file: ModelFile, copy: SafeCopy) -> list[bytes]:
    """Read the .mtl files that an OBJ names. If none is found, try the OBJ's name with .mtl."""
    found = []
    for line in list(dict.fromkeys(_LIBRARY.findall(text)))[:MAX_SURFACES]:
        whole = line.strip(' "')
        # An `mtllib` names several files, or one whose name has spaces.
        for name in [whole] if whole.lower().count(".mtl") < 2 else whole.split():
            found.append(file.companion(name))
            copy.absent += [] if found[-1] else [name]
    return found if any(found) else [file.companion(f"{file.name[:-4].rpartition('/')[2]}.mtl")]


def _mtl_lines(text: str, numbers: dict[str, int], copy: SafeCopy) -> Iterator[str]:
    """Yield the lines of an .mtl that has only the values and images of the used materials.

    Names and paths become placeholders. If a material is defined twice, the first definition wins.
    """
    undefined, material = dict(numbers), None
    for line in text.split("\n"):
        keyword, _, rest = line.strip().partition(" ")
        keyword, rest = keyword.lower(), rest.strip()
        if keyword == "newmtl":
            material = rest if rest in undefined else None
            if material is not None:
                yield f"newmtl {undefined.pop(material)}@\n"
        elif material is not None and keyword in _MTL_VALUES:
            if values := _NUMBERS.match(rest):
                yield f"{_MTL_VALUES[keyword]} {values[0]}\n"
        elif material is not None and keyword in _MTL_MAPS and rest:
            path = _MAP_OPTIONS.sub("", rest, count=1)
            reference = ImageReference((path.strip('"'),), material, keyword == "map_kd")
            yield f"{_MTL_MAPS[keyword]} {rest.removesuffix(path)}{copy.add_image(reference)}.png\n"
    yield from (f"newmtl {number}@\nKd 0.8 0.8 0.8\n" for number in undefined.values())


# glTF

_GLB_HEADER = struct.Struct("<4sIII4s")  # Includes the first chunk's length and type.
_BUFFER_SUFFIXES = (".bin", ".glbin", ".glbuf")
_TRIANGLES = 4


def _copy_gltf(file: ModelFile) -> SafeCopy:
    text, chunks = file.data, b""
    if is_binary := file.data.startswith(b"glTF"):
        end = _GLB_HEADER.size + _GLB_HEADER.unpack_from(file.data)[3]
        text, chunks = file.data[_GLB_HEADER.size : end], file.data[end:]
    document, copy = json.loads(text), SafeCopy({"model.glb" if is_binary else "model.gltf": b""})
    _check_gltf(document)
    for number, (buffer, path) in enumerate(_with_paths(document, "buffers")):
        if not path.lower().endswith(_BUFFER_SUFFIXES):
            raise DamageError(f"names {path} as a buffer, which has to be a .bin file")
        buffer["uri"] = f"buffer{number}.bin"
        copy.files[buffer["uri"]] = file.companion(path)
        if not copy.files[buffer["uri"]]:
            raise AbsentFileError(path)
    for image, path in _with_paths(document, "images"):
        image["uri"] = copy.add_image(ImageReference((path,))) + ".png"
    text = json.dumps(document).encode()
    if is_binary:
        text += b" " * (-len(text) % 4)
        size = _GLB_HEADER.size + len(text) + len(chunks)
        text = _GLB_HEADER.pack(b"glTF", 2, size, len(text), b"JSON") + text + chunks
    copy.files[next(iter(copy.files))] = text
    return copy


def _with_paths(document: Any, kind: str) -> Iterator[tuple[Any, str]]:
    for item in document.get(kind, ()):
        # Blender treats a `data:` URI that is not base64 as a path.
        if item.get("uri") is not None and not re.match(r"data:[^,]*;base64,", item["uri"]):
            yield item, unquote(item["uri"])


def _check_gltf(document: Any) -> None:
    accessors, meshes, nodes = (document.get(key, []) for key in ("accessors", "meshes", "nodes"))
    longest = max((each["count"] for each in accessors), default=0)
    check_count(longest, _MAX_ARRAY // 4, "vertices or indices in one array")

    def faces_of(primitive: Any) -> int:
        corners = accessors[primitive.get("indices", primitive["attributes"].get("POSITION", 0))]
        is_triangles = primitive.get("mode", _TRIANGLES) == _TRIANGLES
        return int(corners["count"] // (3 if is_triangles else 1))

    def copies_of(node: Any) -> int:
        instancing = node.get("extensions", {}).get("EXT_mesh_gpu_instancing", {})
        columns = instancing.get("attributes", {}).values()
        return int(max((accessors[column]["count"] for column in columns), default=1))

    faces = [sum(map(faces_of, mesh["primitives"])) for mesh in meshes]
    total = sum(faces[node["mesh"]] * copies_of(node) for node in nodes if "mesh" in node)
    check_count(total, MAX_FACES, "faces")
    check_count(sum(len(mesh["primitives"]) for mesh in meshes), MAX_SURFACES, "surfaces")
    bones = {joint for skin in document.get("skins", ()) for joint in skin["joints"]}
    check_count(len(bones), MAX_BONES, "bones")
    check_count(sum(map(copies_of, nodes)), MAX_FRAMES, "objects")


# FBX

_FBX_BINARY = b"Kaydara FBX Binary"
# In binary FBX, a node name is prefixed by its length, and a value by its type code and length.
_FBX_PATH = re.compile(rb"(?:\x08|\x10(Relative))File[Nn]ameS(....)", re.DOTALL)
_FBX_CONTENT = re.compile(rb"\x07ContentR(?!\0{4})|\bContent:[ \t]*+,")
_FBX_ARRAY = re.compile(rb"(?:\x08Verticesd|\x12PolygonVertexIndexi)(....)", re.DOTALL)
_FBX_TEXT_PATH = re.compile(rb'\b(Relative)?File[Nn]ame:\s*+"([^"]*+)"')


def _copy_fbx(file: ModelFile) -> SafeCopy:
    """Overwrite each path with a placeholder of equal length, to keep binary offsets valid."""
    data, copy = bytearray(file.data), SafeCopy()
    for length in _FBX_ARRAY.findall(data):
        check_count(int.from_bytes(length, "little"), _MAX_ARRAY, "numbers in one array")
    groups = _fbx_paths(file.data)
    ends = [*(group[0].start for group in groups[1:]), len(data)]
    paths = [tuple(decode_name(file.data[span]) for span in group) for group in groups]
    embedded = {
        names[0]
        for names, group, end in zip(paths, groups, ends, strict=False)
        if _FBX_CONTENT.search(data, group[0].start, end)
    }
    # An FBX names each image twice, in a Texture node and in a Video node. Both get the same
    # placeholder.
    placeholders = {
        names: copy.add_image(ImageReference(names, is_embedded=names[0] in embedded)).encode()
        for names in dict.fromkeys(paths)
    }
    for names, group in zip(paths, groups, strict=True):
        for span in group:
            data[span] = placeholders[names].ljust(len(data[span]), b"_")[: len(data[span])]
    copy.files["model.fbx"] = bytes(data)
    return copy


def _fbx_paths(data: bytes) -> list[list[slice]]:
    """Return the byte ranges of each image's paths, with the relative path first."""
    if data.startswith(_FBX_BINARY):
        found = [
            (bool(m[1]), slice(m.end(), m.end() + int.from_bytes(m[2], "little")))
            for m in _FBX_PATH.finditer(data)
        ]
    else:
        found = [(bool(m[1]), slice(*m.span(2))) for m in _FBX_TEXT_PATH.finditer(data)]
    groups: list[dict[bool, slice]] = []
    last = None
    for is_relative, span in found:
        if span.stop - span.start > _MAX_PATH:
            raise DamageError("is damaged")
        if name := path_parts(decode_name(data[span]))[-1:]:
            if name != last or is_relative in groups[-1]:
                groups.append({})
            groups[-1][is_relative], last = span, name
    return [[group[key] for key in (True, False) if key in group] for group in groups]


INTERCHANGE_FORMATS: dict[str, Callable[[ModelFile], SafeCopy]] = {
    ".obj": _copy_obj,
    ".gltf": _copy_gltf,
    ".glb": _copy_gltf,
    ".fbx": _copy_fbx,
}


def safe_copy(file: ModelFile) -> SafeCopy:
    """Copy a model whose suffix is in `INTERCHANGE_FORMATS`. Raise `DamageError` if it is bad."""
    try:
        return INTERCHANGE_FORMATS[file.name[file.name.rindex(".") :]](file)
    except (*_MALFORMED, RecursionError) as error:
        raise DamageError("is damaged") from error
