// A view of a value in JSON text that has been checked. It builds no tree, so a stranger's message
// costs no memory and no recursion, and users' data is passed on exactly as it was written.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace velocity::pusher {

class Json {
 public:
  // One that is absent.
  Json() = default;
  // Absent unless all of `text` is one value, in UTF-8.
  static Json parse(std::string_view text);

  [[nodiscard]] std::string_view text() const { return text_; }  // Empty if it is absent.
  [[nodiscard]] bool has_value() const { return !text_.empty() && text_ != "null"; }
  [[nodiscard]] bool is_object() const { return text_.starts_with('{'); }
  [[nodiscard]] bool is_array() const { return text_.starts_with('['); }

  // An object's first member whose name is written so.
  [[nodiscard]] Json operator[](std::string_view name) const;
  // Those of an array.
  [[nodiscard]] std::vector<Json> items() const;
  // Decoded. Nothing if it is no string.
  [[nodiscard]] std::optional<std::string> string() const;

 private:
  explicit Json(std::string_view text) : text_{text} {}

  std::string_view text_;
};

// Any bytes as a JSON string.
std::string quote(std::string_view text);

// Writes an object or an array, one part after another.
class JsonWriter {
 public:
  static JsonWriter object() { return JsonWriter{'{', '}'}; }
  static JsonWriter array() { return JsonWriter{'[', ']'}; }

  // Each `value` is JSON.
  JsonWriter& add(std::string_view value);
  JsonWriter& add(std::string_view name, std::string_view value);
  [[nodiscard]] std::string text() const { return text_ + closer_; }

 private:
  JsonWriter(char opener, char closer) : text_(1, opener), closer_{closer} {}

  std::string text_;
  char closer_;
};

}  // namespace velocity::pusher
