"""A picture to upload."""

import random
import struct
import zlib


def noise_png(width: int, height: int) -> bytes:
    """Noise does not compress, so the file has about three bytes a pixel."""
    generator = random.Random(0)
    rows = b"".join(b"\0" + generator.randbytes(3 * width) for _ in range(height))
    header = struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)  # 8-bit RGB
    chunks = [b"IHDR" + header, b"IDAT" + zlib.compress(rows), b"IEND"]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in chunks
    )


def png_size(png: bytes) -> tuple[int, ...]:
    return struct.unpack(">II", png[16:24])
