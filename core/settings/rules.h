// The kinds of value for rules and for configured headers; kinds.h says what a kind is.
#pragma once

#include "core/settings/kinds.h"

namespace velocity::settings {

// Each rule's origin is "rule N".
struct Rules {
  using Type = RuleList;
  static constexpr std::size_t kRulesMax = 10'000;
  std::string_view placeholder;

  static std::string allowed() { return fmt::format("a list of up to {} rules", kRulesMax); }
  static Result<Type> read(const Value& value, const std::string& base);
  static std::string show(const Type& rules);
};

struct HeaderFields {
  using Type = std::vector<ConfiguredField>;
  static constexpr std::size_t kBytesMax = 32 * kKiB;
  std::string_view placeholder;

  static std::string allowed() { return "a map of header names to text, 32 KB in all"; }
  static Result<Type> read(const Value& value, const std::string& base);
  static std::string show(const Type& fields);
};

}  // namespace velocity::settings
