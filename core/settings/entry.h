// Reads a map whose keys are fixed, such as a job or a rule.
#pragma once

#include <functional>

#include "core/settings/row.h"

namespace velocity::settings {

// PHP's json_encode() writes an empty map as [].
bool is_map(const Value& value);

struct EntryKey {
  std::string_view name;
  std::function<Result<>(const Value&, const std::string& base)> assign;

  template <class Field, class Kind>
  EntryKey(std::string_view key, Field& field, Kind kind)
      : name{key}, assign{[&field, kind](const Value& value, const std::string& base) {
          return kind.read(value, base).map([&field](auto read) { store(field, std::move(read)); });
        }} {}
};

// An unknown key is an error here: a misspelt "weekdays" would run a task every day, and a
// misspelt "from" would open a path to everyone.
Result<> read_keys(const Value& entry, const std::string& base, const std::vector<EntryKey>& keys);

// For a list whose emptiness could mean all, or none.
template <class Kind>
struct SomeOf {
  Kind kind;

  [[nodiscard]] auto read(const Value& value, const std::string& base) const {
    auto list = ListOf<Kind>{kind, ','}.read(value, base);
    if (list && list->empty()) list = refuse(value, "a list of at least one: " + kind.allowed());
    return list;
  }
};

}  // namespace velocity::settings
