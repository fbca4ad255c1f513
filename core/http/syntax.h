// The small grammars that requests and responses share (RFC 9110, section 5.6).
#pragma once

#include <algorithm>
#include <string_view>

#include "core/base/text.h"

namespace velocity {

inline constexpr std::string_view kLineEnd = "\r\n";

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_letter(char c) { return to_lower(c) >= 'a' && to_lower(c) <= 'z'; }
constexpr bool is_control(char c) { return static_cast<unsigned char>(c) < ' ' || c == '\x7f'; }

constexpr bool is_one_of(char c, std::string_view set) {
  return set.find(c) != std::string_view::npos;
}

constexpr bool is_token_char(char c) {
  return is_letter(c) || is_digit(c) || is_one_of(c, "-!#$%&'*+.^_`|~");
}

constexpr bool is_token(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, is_token_char);
}

template <class Names>
constexpr bool contains_ignoring_case(const Names& names, std::string_view name) {
  return std::ranges::any_of(
      names, [name](std::string_view listed) { return equals_ignoring_case(listed, name); });
}

// Whether a comma-separated list of tokens holds this one.
constexpr bool lists_token(std::string_view list, std::string_view token) {
  while (!list.empty()) {
    if (equals_ignoring_case(trim(take_until(list, ',')), token)) return true;
  }
  return false;
}

}  // namespace velocity
