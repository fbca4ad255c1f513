// Any bytes as the inside of a JSON string, without the heap: a signal handler may use it.
#pragma once

#include <array>
#include <string_view>

namespace velocity {

// The length of the UTF-8 sequence that `text` starts with, or 0 (RFC 3629, section 4).
constexpr std::size_t utf8_sequence_bytes(std::string_view text) {
  const auto holds = [text](std::size_t at, int least, int most) {
    return at < text.size() && static_cast<unsigned char>(text[at]) >= least &&
           static_cast<unsigned char>(text[at]) <= most;
  };
  if (holds(0, 0x00, 0x7F)) return 1;
  const int least = holds(0, 0xE0, 0xE0) ? 0xA0 : (holds(0, 0xF0, 0xF0) ? 0x90 : 0x80);
  const int most = holds(0, 0xED, 0xED) ? 0x9F : (holds(0, 0xF4, 0xF4) ? 0x8F : 0xBF);
  if (!holds(0, 0xC2, 0xF4) || !holds(1, least, most)) return 0;
  if (holds(0, 0xC2, 0xDF)) return 2;
  if (!holds(2, 0x80, 0xBF)) return 0;
  if (holds(0, 0xE0, 0xEF)) return 3;
  return holds(3, 0x80, 0xBF) ? 4 : 0;
}

// Calls `put` with each piece, of which none ends inside an escape or a character. A byte that is
// not UTF-8 becomes U+FFFD.
template <class Put>
void escape_for_json(std::string_view text, Put put) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  while (!text.empty()) {
    std::size_t bytes = 0;
    for (const char c : text) {
      if (c < ' ' || c > '~' || c == '"' || c == '\\') break;
      ++bytes;
    }
    const auto first = static_cast<unsigned char>(text.front());
    if (first >= 0x80) bytes = utf8_sequence_bytes(text);

    if (bytes > 0) {
      put(text.substr(0, bytes));
    } else if (first >= 0x80) {
      put("\\ufffd");
    } else if (first == '\n') {
      put("\\n");
    } else if (first == '"' || first == '\\') {
      put(first == '"' ? "\\\"" : "\\\\");
    } else {
      const std::array escape{'\\', 'u', '0', '0', kDigits[first >> 4], kDigits[first & 15]};
      put(std::string_view{escape.data(), escape.size()});
    }
    text.remove_prefix(bytes > 0 ? bytes : 1);
  }
}

}  // namespace velocity
