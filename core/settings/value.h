// A value as the user wrote it, in a file, a flag or a variable, before any setting has judged it.
#pragma once

#include <string>
#include <vector>

namespace velocity::settings {

struct Value {
  // A number is text too: flags and variables know no difference.
  enum class Shape { kNull, kText, kBoolean, kList, kMap };

  Shape shape = Shape::kNull;
  std::string text;          // "true" or "false" for a boolean.
  std::vector<Value> items;  // In the order written, repeated names included.
  std::string name;          // Of an item in a map.
  // A file that one host lacks must not stop the others, so its application looks for it later.
  bool may_name_missing_file = false;
};

Value text_value(std::string text);

// For messages: in JSON's notation, and cut short when long.
std::string describe(const Value& value);

}  // namespace velocity::settings
