#include "core/compression/decoder.h"

#define ZLIB_CONST
#include <brotli/decode.h>
#include <zlib.h>
#include <zstd.h>

#include <array>
#include <memory>

#include "core/base/units.h"

namespace velocity {
namespace {

using Take = std::function<bool(std::string_view)>;
using DecodedPiece = std::array<char, 64 * kKiB>;

bool decode_gzip(std::string_view coded, const Take& take) {
  z_stream stream{.next_in = reinterpret_cast<const Bytef*>(coded.data()),
                  .avail_in = static_cast<uInt>(coded.size())};
  if (inflateInit2(&stream, MAX_WBITS + 16) != Z_OK) return false;
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> end_of_use{&stream, inflateEnd};
  DecodedPiece piece;
  int result = Z_OK;
  while (result == Z_OK) {
    stream.next_out = reinterpret_cast<Bytef*>(piece.data());
    stream.avail_out = piece.size();
    result = inflate(&stream, Z_NO_FLUSH);
    if (!take({piece.data(), piece.size() - stream.avail_out})) return false;
  }
  return result == Z_STREAM_END && stream.avail_in == 0;
}

bool decode_brotli(std::string_view coded, const Take& take) {
  const std::unique_ptr<BrotliDecoderState, decltype(&BrotliDecoderDestroyInstance)> state{
      BrotliDecoderCreateInstance(nullptr, nullptr, nullptr), BrotliDecoderDestroyInstance};
  if (!state) return false;
  const auto* next = reinterpret_cast<const std::uint8_t*>(coded.data());
  std::size_t left = coded.size();
  DecodedPiece piece;
  BrotliDecoderResult result = BROTLI_DECODER_RESULT_NEEDS_MORE_OUTPUT;
  // It asks for input even while it still holds output.
  while (result == BROTLI_DECODER_RESULT_NEEDS_MORE_OUTPUT ||
         BrotliDecoderHasMoreOutput(state.get()) == BROTLI_TRUE) {
    auto* output = reinterpret_cast<std::uint8_t*>(piece.data());
    std::size_t room = piece.size();
    result = BrotliDecoderDecompressStream(state.get(), &left, &next, &room, &output, nullptr);
    if (!take({piece.data(), piece.size() - room})) return false;
  }
  return result == BROTLI_DECODER_RESULT_SUCCESS && left == 0;
}

bool decode_zstd(std::string_view coded, const Take& take) {
  const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> state{ZSTD_createDCtx(),
                                                                   ZSTD_freeDCtx};
  if (!state) return false;
  constexpr int kWindowBitsMax = 23;  // As in a browser (RFC 9659).
  ZSTD_DCtx_setParameter(state.get(), ZSTD_d_windowLogMax, kWindowBitsMax);
  ZSTD_inBuffer in{coded.data(), coded.size(), 0};
  DecodedPiece piece;
  for (;;) {
    ZSTD_outBuffer out{piece.data(), piece.size(), 0};
    const std::size_t wanted = ZSTD_decompressStream(state.get(), &out, &in);
    if (ZSTD_isError(wanted) != 0 || !take({piece.data(), out.pos})) return false;
    if (wanted == 0) return in.pos == in.size;
    if (in.pos == in.size && out.pos < out.size) return false;
  }
}

}  // namespace

bool decode(Coding coding, std::string_view coded, const Take& take) {
  if (coding == Coding::kZstd) return decode_zstd(coded, take);
  return coding == Coding::kGzip ? decode_gzip(coded, take) : decode_brotli(coded, take);
}

}  // namespace velocity
