"""Text to compress, and real decoders for what comes back."""

import random
import zlib
from collections.abc import Callable

import brotli
import pytest
import zstandard

from tests.harness import Response

KIB = 1024
MIB = 1024 * KIB

each_coding = pytest.mark.parametrize("coding", ["br", "zstd", "gzip"])


def accepting(codings: str) -> dict[str, str]:
    return {"Accept-Encoding": codings}


def prose(size: int, seed: int = 0) -> bytes:
    chance = random.Random(seed)
    words = [chance.randbytes(4).hex() for _ in range(200)]
    block = " ".join(chance.choices(words, k=20_000)).encode()
    return (block * (size // len(block) + 1))[:size]


def _zstd_stream() -> "zstandard.ZstdDecompressionObj":
    """Browsers refuse a larger window."""
    return zstandard.ZstdDecompressor(max_window_size=8 * MIB).decompressobj()


def decoder(coding: str) -> Callable[[bytes], bytes]:
    """Takes a stream piece by piece."""
    if coding == "br":
        # Since 1.1, a call may leave some of its output for the next.
        process = brotli.Decompressor().process
        return lambda piece: process(piece) + b"".join(iter(lambda: process(b""), b""))
    if coding == "zstd":
        return _zstd_stream().decompress
    return zlib.decompressobj(wbits=31).decompress


def decoded(response: Response, coding: str) -> bytes:
    """Fails unless the body is one complete stream of that coding."""
    assert response.header("Content-Encoding") == coding
    assert "Accept-Encoding" in (response.header("Vary") or "")
    if coding == "br":
        return brotli.decompress(response.body)
    if coding == "zstd":
        stream = _zstd_stream()
        plain = stream.decompress(response.body)
        assert stream.eof and not stream.unused_data
        return plain
    return zlib.decompress(response.body, wbits=31)
