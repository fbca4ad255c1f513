// The bytes that a compressed variant is made from, in memory or in a file. Any thread may read
// them.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "core/compression/encoder.h"
#include "instances/server/exchange/exchange.h"

namespace velocity {

// No larger variant is made, or read from a disk.
inline constexpr std::size_t kVariantBytesMax = 16 * kMiB;

struct PlainBytes {
  std::shared_ptr<const FileContent> content;
  std::uint64_t size = 0;

  // False when `take` returns that, or the file has shrunk.
  bool read(const std::function<bool(std::string_view)>& take) const;
  // Nothing when the result would be too large, or no smaller.
  [[nodiscard]] std::optional<std::string> compress(Coding coding) const;
  [[nodiscard]] bool are_decoded_from(Coding coding, std::string_view coded) const;
};

}  // namespace velocity
