// The Range field (RFC 9110, section 14).
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace velocity {

inline constexpr std::size_t kRangesMax = 64;

struct ByteRange {
  std::uint64_t offset = 0;
  std::uint64_t length = 0;

  bool operator==(const ByteRange&) const = default;
};

// The parts of `size` bytes to send, in the order asked for; none when the field is malformed or
// cannot be satisfied. Nothing when the whole is to be sent: for another unit, an empty file, too
// many parts, or parts that add up to more than the whole.
std::optional<std::vector<ByteRange>> select_ranges(std::string_view field, std::uint64_t size);

}  // namespace velocity
