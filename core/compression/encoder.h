// One brotli, zstd or gzip stream. Any thread may use it, one at a time.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/units.h"
#include "core/compression/coding.h"

namespace velocity {

class Encoder {
 public:
  enum class Effort {
    kFast,      // For bytes that are sent once.
    kThorough,  // For bytes that are kept. More would take many times as long, for a few percent.
  };
  enum class Then {
    kContinue,
    kFlush,  // The output so far decodes to all of the input so far.
    kFinish,
  };

  // `size` is that of the whole input, where known.
  static std::unique_ptr<Encoder> create(Coding coding, Effort effort,
                                         std::optional<std::uint64_t> size);
  virtual ~Encoder() = default;

  // Appends to `output`.
  virtual void encode(std::string_view input, Then then, std::string& output) = 0;
};

}  // namespace velocity
