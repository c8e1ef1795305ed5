"""Sizes and lengths are read from where each image format's specification puts them."""

from struct import pack

import pytest

from brushwork.core.formats.images.image_formats import read_image
from brushwork.core.formats.images.tga import read_index_map
from brushwork.core.problems import DamageError

WEBP = b"RIFF\x16\0\0\0WEBP"
# Each image is 12 x 8, and those in WHOLE have no byte to spare.
WHOLE = {
    "bmp": pack("<2s8xIIii2xHI20x", b"BM", 54, 40, 12, -8, 24, 0) + bytes(288),
    "os2": pack("<2s8xIIHH2xH", b"BM", 26, 12, 12, 8, 24) + bytes(288),
    "rle": pack("<2sI4xIIii2xHI26x", b"BM", 60, 54, 40, 12, 8, 8, 1),
    **{
        code.decode(): pack("<4s8xII60xI4s40x", b"DDS ", 8, 12, 4, code) + bytes(size)
        for code, size in ((b"DXT1", 48), (b"ATI1", 48), (b"DXT5", 96))
    },
    "dds": pack("<4s8xII60xI4xI36x", b"DDS ", 8, 12, 64, 32) + bytes(384),
    "vp8": WEBP + pack("<4s10xHH", b"VP8 ", 0x4000 + 12, 0x8000 + 8),
    "vp8l": WEBP + pack("<4s5xI5x", b"VP8L", 11 | 7 << 14 | 1 << 28),
    "vp8x": WEBP + pack("<4s8xHxHx", b"VP8X", 11, 7),
    "tga": pack("<BBB2xHB4xHHBx", 3, 1, 1, 4, 15, 12, 8, 8) + bytes(3 + 8 + 96),
}
HEADERS = WHOLE | {
    "tiff ii": pack("<4sIHHHIIHHII", b"II*\0", 8, 2, 256, 4, 1, 12, 257, 4, 1, 8),
    "tiff mm": pack(">4sIHHHIH2xHHII", b"MM\0*", 8, 2, 256, 3, 1, 12, 257, 4, 1, 8),
    "exr": b"v/1\x01dataWindow\0box2i\0" + pack("<5i", 16, 1, 2, 12, 9),
    "hdr": b"#?RADIANCE\n\n-Y 8 +X 12\n",
    "j2c": b"\xff\x4f\xff\x51" + pack(">4x4I", 13, 10, 1, 2),
    "avif": b"\0\0\0\0ftypavifispe" + pack(">4xII", 12, 8),
    "sgi": b"\x01\xda" + pack(">4xHH", 12, 8),
    "psd": pack(">4s10xII", b"8BPS", 8, 12),
    "dpx big": pack(">4s768xII", b"SDPX", 12, 8),
    "dpx little": pack("<4s768xII", b"XPDS", 12, 8),
    "cineon big": pack(">I196xII", 0x802A5FD7, 12, 8),
    "cineon little": pack("<I196xII", 0x802A5FD7, 12, 8),
    "jpeg": bytes.fromhex("ffd8 ffc4 0002 ffc0 0011 08 0008 000c ffd9"),
}


@pytest.mark.parametrize("kind", HEADERS)
def test_width_comes_before_height(kind):
    assert read_image(HEADERS[kind], "a", None).size == (12, 8)


@pytest.mark.parametrize("kind", WHOLE)
def test_one_missing_byte_is_noticed(kind):
    with pytest.raises(DamageError, match="cut short"):
        read_image(WHOLE[kind][:-1], "a", None)


@pytest.mark.parametrize(("origin", "rows"), [(0x20, [[3, 3], [0, 1]]), (0, [[0, 1], [3, 3]])])
def test_an_index_map_scales_its_red_channel(origin, rows):
    header = pack("<BxB9xHHBBx", 1, 10, 2, 2, 24, origin)
    packets = bytes([0x81, 0, 0, 255, 1, 200, 200, 63, 200, 200, 64])
    assert read_index_map(header + packets, "a.tga", 4).tolist() == rows


def test_a_line_feed_in_a_webps_length_is_a_byte_like_any_other():
    data = (b"RIFF\x0a\x01\0\0WEBP" + pack("<4s8xHxHx", b"VP8X", 11, 7)).ljust(8 + 0x10A, b"\0")
    assert read_image(data, "a.webp", None).size == (12, 8)
