// An order to drop pages from one application's cache.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/text.h"

namespace velocity::cache {

struct Purge {
  enum class Kind : std::uint8_t { kAll, kUrl, kPrefix, kTag };

  Kind kind = Kind::kAll;
  // A URL, or a path for that of any host. For a tag, one or more with commas or blanks between.
  std::string text;

  auto operator<=>(const Purge&) const = default;

  [[nodiscard]] bool is_valid() const {
    if (text.find('\0') != std::string::npos) return false;
    if (kind == Kind::kAll) return true;
    if (kind == Kind::kTag) return !trim(text, kTagSeparators).empty();
    return text.starts_with('/') || starts_with_ignoring_case(text, "http://") ||
           starts_with_ignoring_case(text, "https://");
  }

  // What is_valid() asks of the text, for errors.
  [[nodiscard]] const char* expectation() const {
    return kind == Kind::kTag ? "a tag that is not empty"
                              : "a path that starts with /, or a URL with http:// or https://";
  }

  static constexpr std::string_view kTagSeparators = ", \t";
};

using Purges = std::vector<Purge>;

inline constexpr auto kPurgeKindNames =
    std::to_array<std::string_view>({"all", "url", "prefix", "tag"});

}  // namespace velocity::cache
