#include "core/codec/ranges.h"

#include <algorithm>

#include "core/http/syntax.h"

namespace velocity {
namespace {

// A number too large to hold is beyond the end of any file.
std::optional<std::uint64_t> parse_position(std::string_view text) {
  if (text.empty() || !std::ranges::all_of(text, is_digit)) return std::nullopt;
  return parse_number<std::uint64_t>(text).value_or(UINT64_MAX);
}

// Nothing when malformed, and an empty range when it lies outside the file.
std::optional<ByteRange> parse_range(std::string_view text, std::uint64_t size) {
  if (!is_one_of('-', text)) return std::nullopt;
  const std::string_view first_text = take_until(text, '-');
  if (first_text.empty()) {
    const auto suffix = parse_position(text);
    if (!suffix) return std::nullopt;
    const std::uint64_t length = std::min(*suffix, size);
    return ByteRange{size - length, length};
  }
  const auto first = parse_position(first_text);
  const auto last = text.empty() ? UINT64_MAX : parse_position(text);
  if (!first || !last) return std::nullopt;
  if (*first >= size || *first > *last) return ByteRange{};
  return ByteRange{*first, std::min(*last, size - 1) - *first + 1};
}

}  // namespace

std::optional<std::vector<ByteRange>> select_ranges(std::string_view field, std::uint64_t size) {
  if (size == 0 || !equals_ignoring_case(take_until(field, '='), "bytes")) return std::nullopt;
  std::vector<ByteRange> ranges;
  std::uint64_t bytes_left = size;
  while (!field.empty()) {
    const std::string_view text = trim(take_until(field, ','));
    if (text.empty()) continue;
    const auto range = parse_range(text, size);
    if (!range) return std::vector<ByteRange>{};
    if (range->length == 0) continue;
    if (ranges.size() == kRangesMax || range->length > bytes_left) return std::nullopt;
    bytes_left -= range->length;
    ranges.push_back(*range);
  }
  return ranges;
}

}  // namespace velocity
