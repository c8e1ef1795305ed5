"""Windows bitmap: its size and completeness are read."""

import struct

BMP_SIGNATURE = b"BM"
_OS2_HEADER_BYTES = 12
_RUN_LENGTH = (1, 2)


def bmp_size(data: bytes) -> tuple[int, int]:
    width, height, _, _ = _layout(data)
    return width, height


def is_bmp_whole(data: bytes) -> bool:
    (start,), (width, height, bits, compression) = struct.unpack_from("<I", data, 10), _layout(data)
    if compression in _RUN_LENGTH:
        return bool(len(data) >= struct.unpack_from("<I", data, 2)[0])
    return bool(len(data) >= start + width * height * bits // 8)


def _layout(data: bytes) -> tuple[int, int, int, int]:
    if struct.unpack_from("<I", data, 14) == (_OS2_HEADER_BYTES,):
        width, height, bits = struct.unpack_from("<HH2xH", data, 18)
        return width, height, bits, 0
    width, height, bits, compression = struct.unpack_from("<ii2xHI", data, 18)
    return width, abs(height), bits, compression  # A negative height starts at the top.
