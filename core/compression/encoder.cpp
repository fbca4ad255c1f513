#include "core/compression/encoder.h"

#define ZLIB_CONST
#include <brotli/encode.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <new>

namespace velocity {
namespace {

struct Levels {
  int gzip;
  unsigned brotli;
  int zstd;
  unsigned window_bits;  // For brotli and zstd. RFC 9659 allows zstd 23.
};

// By Effort. Below 2, brotli forgets at each flush what came before.
constexpr std::array kLevels{Levels{1, 2, 3, 18}, Levels{6, 5, 9, 22}};

class GzipEncoder final : public Encoder {
 public:
  explicit GzipEncoder(const Levels& levels) {
    constexpr int kWindowBitsWithGzipFraming = MAX_WBITS + 16;
    constexpr int kMemoryLevel = 8;
    if (deflateInit2(&stream_, levels.gzip, Z_DEFLATED, kWindowBitsWithGzipFraming, kMemoryLevel,
                     Z_DEFAULT_STRATEGY) != Z_OK) {
      throw std::bad_alloc{};
    }
  }
  GzipEncoder(const GzipEncoder&) = delete;
  GzipEncoder& operator=(const GzipEncoder&) = delete;
  ~GzipEncoder() override { deflateEnd(&stream_); }

  void encode(std::string_view input, Then then, std::string& output) override {
    constexpr std::array kFlushModes{Z_NO_FLUSH, Z_SYNC_FLUSH, Z_FINISH};
    std::array<char, 16 * kKiB> buffer;
    stream_.next_in = reinterpret_cast<const Bytef*>(input.data());
    stream_.avail_in = static_cast<uInt>(input.size());
    do {
      stream_.next_out = reinterpret_cast<Bytef*>(buffer.data());
      stream_.avail_out = buffer.size();
      deflate(&stream_, kFlushModes[static_cast<std::size_t>(then)]);
      output.append(buffer.data(), buffer.size() - stream_.avail_out);
    } while (stream_.avail_out == 0);
  }

 private:
  z_stream stream_{};
};

class BrotliEncoder final : public Encoder {
 public:
  BrotliEncoder(const Levels& levels, std::optional<std::uint64_t> size) {
    if (!state_) throw std::bad_alloc{};
    // The client sets aside the whole window too. A smaller one than this has slower hashers.
    constexpr unsigned kWindowBitsMin = 17;
    const auto needed_bits = static_cast<unsigned>(std::bit_width(size.value_or(UINT64_MAX)));
    set(BROTLI_PARAM_QUALITY, levels.brotli);
    set(BROTLI_PARAM_LGWIN, std::clamp(needed_bits, kWindowBitsMin, levels.window_bits));
    set(BROTLI_PARAM_SIZE_HINT, static_cast<std::uint32_t>(std::min(size.value_or(0), 16 * kMiB)));
  }

  void encode(std::string_view input, Then then, std::string& output) override {
    constexpr std::array kOperations{BROTLI_OPERATION_PROCESS, BROTLI_OPERATION_FLUSH,
                                     BROTLI_OPERATION_FINISH};
    const auto* next = reinterpret_cast<const std::uint8_t*>(input.data());
    std::size_t left = input.size();
    // It has done all that was asked once a round yields nothing.
    for (std::size_t taken = 1; left > 0 || taken > 0;) {
      std::size_t no_room = 0;
      if (BrotliEncoderCompressStream(state_.get(), kOperations[static_cast<std::size_t>(then)],
                                      &left, &next, &no_room, nullptr, nullptr) == BROTLI_FALSE) {
        throw std::bad_alloc{};
      }
      taken = 0;
      const std::uint8_t* bytes = BrotliEncoderTakeOutput(state_.get(), &taken);
      if (taken > 0) output.append(reinterpret_cast<const char*>(bytes), taken);
    }
  }

 private:
  void set(BrotliEncoderParameter parameter, std::uint32_t value) {
    BrotliEncoderSetParameter(state_.get(), parameter, value);
  }

  std::unique_ptr<BrotliEncoderState, decltype(&BrotliEncoderDestroyInstance)> state_{
      BrotliEncoderCreateInstance(nullptr, nullptr, nullptr), BrotliEncoderDestroyInstance};
};

class ZstdEncoder final : public Encoder {
 public:
  // It is not told the size, since it would refuse an input that turns out to differ.
  ZstdEncoder(const Levels& levels, std::optional<std::uint64_t> size) {
    if (!state_) throw std::bad_alloc{};
    constexpr unsigned kWindowBitsMin = 12;
    const auto needed_bits = static_cast<unsigned>(std::bit_width(size.value_or(UINT64_MAX)));
    const auto window_bits =
        static_cast<int>(std::clamp(needed_bits, kWindowBitsMin, levels.window_bits));
    set(ZSTD_c_compressionLevel, levels.zstd);
    set(ZSTD_c_windowLog, window_bits);
    // A level's own tables suit large inputs, and clearing them would take longer than the work.
    set(ZSTD_c_hashLog, window_bits - 2);
    set(ZSTD_c_chainLog, window_bits - 2);
  }

  void encode(std::string_view input, Then then, std::string& output) override {
    constexpr std::array kDirectives{ZSTD_e_continue, ZSTD_e_flush, ZSTD_e_end};
    std::array<char, 16 * kKiB> buffer;
    ZSTD_inBuffer in{input.data(), input.size(), 0};
    for (bool is_done = false; !is_done;) {
      ZSTD_outBuffer out{buffer.data(), buffer.size(), 0};
      const std::size_t held = ZSTD_compressStream2(state_.get(), &out, &in,
                                                    kDirectives[static_cast<std::size_t>(then)]);
      if (ZSTD_isError(held) != 0) throw std::bad_alloc{};
      output.append(buffer.data(), out.pos);
      is_done = in.pos == in.size && (held == 0 || then == Then::kContinue);
    }
  }

 private:
  void set(ZSTD_cParameter parameter, int value) {
    ZSTD_CCtx_setParameter(state_.get(), parameter, value);
  }

  std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> state_{ZSTD_createCCtx(), ZSTD_freeCCtx};
};

}  // namespace

std::unique_ptr<Encoder> Encoder::create(Coding coding, Effort effort,
                                         std::optional<std::uint64_t> size) {
  const Levels& levels = kLevels[static_cast<std::size_t>(effort)];
  if (coding == Coding::kGzip) return std::make_unique<GzipEncoder>(levels);
  if (coding == Coding::kZstd) return std::make_unique<ZstdEncoder>(levels, size);
  return std::make_unique<BrotliEncoder>(levels, size);
}

}  // namespace velocity
