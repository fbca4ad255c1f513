#include "core/http/path.h"

#include <fmt/core.h>

#include <charconv>

#include "core/http/syntax.h"

namespace velocity {
namespace {

// Removes and decodes one character. NUL for a bad escape.
char take_decoded(std::string_view& rest) {
  if (rest.front() != '%') {
    const char plain = rest.front();
    rest.remove_prefix(1);
    return plain;
  }
  const std::string_view digits = rest.substr(1, 2);
  unsigned char byte = 0;
  const char* end = std::from_chars(digits.begin(), digits.end(), byte, 16).ptr;
  if (end - digits.begin() != 2) return '\0';
  rest.remove_prefix(3);
  return static_cast<char>(byte);
}

// Applies a last segment that is "." or "..". False above the root.
bool resolve_dots(std::string& path) {
  if (path.ends_with("/.")) {
    path.pop_back();
  } else if (path.ends_with("/..")) {
    path.resize(path.size() - 3);
    if (path.empty()) return false;
    path.resize(path.rfind('/') + 1);
  }
  return true;
}

}  // namespace

bool normalise_path(std::string_view target, std::string& path) {
  std::string_view rest = take_until(target, '?');
  if (!rest.starts_with('/')) return false;
  path = '/';
  while (!rest.empty()) {
    const char c = take_decoded(rest);
    if (c == '\0') return false;
    if (c == '/') {
      if (!resolve_dots(path)) return false;
      if (path.back() == '/') continue;
    }
    path += c;
  }
  return resolve_dots(path);
}

std::string_view query_suffix(std::string_view target) {
  return target.substr(std::min(target.find('?'), target.size()));
}

std::string url_decode(std::string_view text, char plus) {
  std::string decoded;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::string_view digits = text.substr(at + 1, 2);
    unsigned char byte = 0;
    if (text[at] == '%' &&
        std::from_chars(digits.begin(), digits.end(), byte, 16).ptr - digits.begin() == 2) {
      decoded += static_cast<char>(byte);
      at += 2;
    } else {
      decoded += text[at] == '+' ? plus : text[at];
    }
  }
  return decoded;
}

std::string encode_path(std::string_view path) {
  std::string encoded;
  for (const char c : path) {
    if (is_letter(c) || is_digit(c) || is_one_of(c, "/-._~!$&'()*+,;=:@")) {
      encoded += c;
    } else {
      encoded += fmt::format("%{:02X}", static_cast<unsigned char>(c));
    }
  }
  return encoded;
}

}  // namespace velocity
