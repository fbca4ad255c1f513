// The kinds of value for the keys of a rule that have a structure of their own.
#pragma once

#include "core/settings/kinds.h"

namespace velocity::settings {

struct MethodName {
  using Type = std::string;

  static std::string allowed() { return "a method such as POST"; }
  static Result<Type> read(const Value& value, const std::string& base);
};

// A map of names to an expression, or to whether the request has that name at all.
struct ValueConditions {
  ValueCondition::Source source;
  bool are_negated = false;

  [[nodiscard]] Result<std::vector<ValueCondition>> read(const Value& value,
                                                         const std::string& base) const;
};

struct AuthMap {
  static Result<BasicAuth> read(const Value& value, const std::string& base);
};

struct LimitMap {
  static Result<RateLimit> read(const Value& value, const std::string& base);
};

// `rule` has its conditions, whose path says where the directory is seen.
Result<Alias> make_alias(const Rule& rule, std::string directory);

}  // namespace velocity::settings
