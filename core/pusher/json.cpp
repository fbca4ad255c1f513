#include "core/pusher/json.h"

#include <nlohmann/json.hpp>

#include "core/base/json_text.h"
#include "core/base/text.h"
#include "core/http/syntax.h"

namespace velocity::pusher {
namespace {

constexpr std::string_view kJsonBlanks = " \t\r\n";

// Removes and returns the next name or value from the inside of a valid object or array. Empty at
// its end.
std::string_view take_json_part(std::string_view& rest) {
  std::size_t end = 0;
  for (std::size_t depth = 0; end < rest.size(); ++end) {
    const char c = rest[end];
    if (c == '"') {
      for (++end; rest[end] != '"'; ++end) {
        if (rest[end] == '\\') ++end;
      }
    } else if (c == '{' || c == '[') {
      ++depth;
    } else if (c == '}' || c == ']') {
      --depth;
    } else if (depth == 0 && (c == ',' || c == ':')) {
      break;
    }
  }
  const std::string_view part = trim(rest.substr(0, end), kJsonBlanks);
  rest.remove_prefix(std::min(end + 1, rest.size()));
  return part;
}

std::string_view inside_of(std::string_view enclosed) {
  return enclosed.substr(1, enclosed.size() - 2);
}

}  // namespace

Json Json::parse(std::string_view text) {
  // The library would skip a byte order mark, and stop at a NUL.
  if (text.starts_with('\xEF') || is_one_of('\0', text) || !nlohmann::json::accept(text)) return {};
  return Json{trim(text, kJsonBlanks)};
}

Json Json::operator[](std::string_view name) const {
  if (!is_object()) return {};
  std::string_view rest = inside_of(text_);
  for (auto found = take_json_part(rest); !found.empty(); found = take_json_part(rest)) {
    const std::string_view value = take_json_part(rest);
    if (inside_of(found) == name) return Json{value};
  }
  return {};
}

std::vector<Json> Json::items() const {
  std::vector<Json> items;
  std::string_view rest = is_array() ? inside_of(text_) : "";
  for (auto item = take_json_part(rest); !item.empty(); item = take_json_part(rest)) {
    items.push_back(Json{item});
  }
  return items;
}

std::optional<std::string> Json::string() const {
  if (!text_.starts_with('"')) return std::nullopt;
  if (!is_one_of('\\', text_)) return std::string{inside_of(text_)};
  return nlohmann::json::parse(text_).get<std::string>();
}

std::string quote(std::string_view text) {
  std::string quoted(1, '"');
  escape_for_json(text, [&quoted](std::string_view piece) { quoted += piece; });
  quoted += '"';
  return quoted;
}

JsonWriter& JsonWriter::add(std::string_view value) {
  if (text_.size() > 1) text_ += ',';
  text_ += value;
  return *this;
}

JsonWriter& JsonWriter::add(std::string_view name, std::string_view value) {
  add(quote(name));
  text_.append(1, ':').append(value);
  return *this;
}

}  // namespace velocity::pusher
