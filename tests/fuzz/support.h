// What the fuzz targets share.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/text.h"
#include "core/http/request.h"
#include "core/http/syntax.h"

// It throws, which stops libFuzzer as an abort would, but fails only one of the unit tests.
#define REQUIRE(condition) \
  ((condition) ? void() : ::velocity::fuzz::report_broken(#condition, __FILE__, __LINE__))

namespace velocity::fuzz {

[[noreturn]] inline void report_broken(const char* condition, const std::string& file, int line) {
  throw std::logic_error{file + ':' + std::to_string(line) + ": " + condition};
}

inline char take_byte(std::string_view& input) {
  if (input.empty()) return '\0';
  const char byte = input.front();
  input.remove_prefix(1);
  return byte;
}

inline std::string_view take_input_line(std::string_view& input) { return take_until(input, '\n'); }

// 0 for a word that is no number.
inline std::uint64_t take_number(std::string_view& input, char separator = '\n') {
  return parse_number<std::uint64_t>(take_until(input, separator)).value_or(0);
}

inline bool holds_text(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

inline bool lies_within(std::string_view part, std::string_view whole) {
  return part.empty() || (part.begin() >= whole.begin() && part.end() <= whole.end());
}

inline bool is_one_line(std::string_view text) {
  return text.find_first_of({"\r\n\0", 3}) == std::string_view::npos;
}

// As the request parsers let them through.
inline bool is_field_value(std::string_view text) {
  return std::ranges::none_of(text, [](char c) { return is_control(c) && c != '\t'; });
}

// From lines of "Name: value". Those that no request could hold are left out.
inline std::vector<Field> read_fields(std::string_view lines) {
  std::vector<Field> fields;
  while (!lines.empty()) {
    std::string_view line = take_input_line(lines);
    const std::string_view name = take_until(line, ':');
    if (is_token(name) && is_field_value(line)) fields.push_back({name, trim(line)});
  }
  return fields;
}

}  // namespace velocity::fuzz
