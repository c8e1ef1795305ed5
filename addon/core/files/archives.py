"""Indexes WAD, PAK, PK3, PK4 and DPK archives. A member is read only when it is asked for."""

import struct
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from io import BytesIO
from pathlib import Path

from ..formats.images.paletted import WAD2_TEXTURE, WAD3_TEXTURE
from ..paths import decode_name, path_parts
from ..problems import DamageError
from .disk import GameFile, check_size

# An archive's contents: `index["gfx"]["palette.lmp"]` is the file gfx/palette.lmp.
Index = dict[str, dict[str, GameFile]]
_Members = Iterator[tuple[str, Callable[[], bytes]]]

# A folder with one of these suffixes is an unpacked archive, and games load it like one.
UNPACKED_ARCHIVES = (".pk3dir", ".pk4dir", ".dpkdir")

# The largest retail archives and WAD collections have some tens of thousands of members.
_MAX_MEMBERS = 500_000

_HEADER = struct.Struct("<4sii")
_WAD_SIGNATURES = (b"WAD2", b"WAD3")
_WAD_ENTRY = struct.Struct("<ii4xBB2x16s")
_PAK_ENTRY = struct.Struct("<56sii")
# A ZIP member's local header. Only the lengths of its name and extra field are unpacked.
_ZIP_HEADER = struct.Struct("<26xHH")
_TEXTURE_LUMPS = (0x43, 0x44)
_PALETTE_LUMP = 0x40


def is_wad(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as stream:
        return stream.read(4) in _WAD_SIGNATURES
    return False


def index_archive(path: Path) -> Index:
    with path.open("rb") as stream:
        magic, first, second = _HEADER.unpack(stream.read(_HEADER.size).ljust(_HEADER.size))
    if magic in _WAD_SIGNATURES:
        members = _wad_members(path, first, second, has_palettes=magic == b"WAD3")
    elif magic == b"PACK":
        members = _pak_members(path, first, second)
    else:
        members = _zip_members(path)
    index: Index = {}
    for member, read in members:
        if words := path_parts(member):
            folder = index.setdefault("/".join(words[:-1]), {})
            folder.setdefault(words[-1], GameFile(words[-1], path, read, member))
    return index


def _wad_members(path: Path, count: int, start: int, *, has_palettes: bool) -> _Members:
    suffix = WAD3_TEXTURE if has_palettes else WAD2_TEXTURE
    _check_count(count)
    directory = _read_span(path, start, count * _WAD_ENTRY.size)
    for offset, size, kind, compression, name in _WAD_ENTRY.iter_unpack(directory):
        read = _refuse_compressed if compression else partial(_read_span, path, offset, size)
        if kind in _TEXTURE_LUMPS:
            yield decode_name(name) + suffix, read
        elif kind == _PALETTE_LUMP:
            yield "palette.lmp", read


def _pak_members(path: Path, start: int, length: int) -> _Members:
    if length % _PAK_ENTRY.size:
        raise DamageError("is damaged, or is Daikatana's kind of PAK, which must be unpacked")
    _check_count(length // _PAK_ENTRY.size)
    for name, offset, size in _PAK_ENTRY.iter_unpack(_read_span(path, start, length)):
        yield decode_name(name), partial(_read_span, path, offset, size)


def _zip_members(path: Path) -> _Members:
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.infolist()
    except (zipfile.BadZipFile, NotImplementedError, ValueError, OverflowError) as error:
        raise DamageError("is damaged, or is no WAD2, WAD3, PAK or ZIP archive") from error
    _check_count(len(members))
    for member in members:
        yield member.filename, partial(_unzip, path, member)


def _unzip(path: Path, member: zipfile.ZipInfo) -> bytes:
    """Read one member of a ZIP archive, without `ZipFile.read`.

    `ZipFile.read` needs an open archive, but a game can have more archives than a process may keep
    open. Reopening for each read is too slow: it took 28 ms for an archive of 3,500 members.
    """
    check_size(member.file_size)
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        return _refuse_compressed()
    header = _read_span(path, member.header_offset, _ZIP_HEADER.size)
    start = member.header_offset + len(header) + sum(_ZIP_HEADER.unpack(header))
    packed = BytesIO(_read_span(path, start, member.compress_size))
    try:
        # Pass a size, so that a member that lies about its size cannot inflate without limit.
        return zipfile.ZipExtFile(packed, "r", member).read(member.file_size + 1)
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise DamageError("is damaged or encrypted") from error


def _read_span(path: Path, offset: int, size: int) -> bytes:
    check_size(size)
    if offset < 0 or size < 0 or offset + size > path.stat().st_size:
        raise DamageError("is cut short or damaged")
    with path.open("rb") as stream:
        stream.seek(offset)
        return stream.read(size)


def _refuse_compressed() -> bytes:
    raise DamageError("is compressed in a way that the games do not read")


def _check_count(count: int) -> None:
    if count > _MAX_MEMBERS:
        raise DamageError(f"lists {count} files, over the limit of {_MAX_MEMBERS}")
