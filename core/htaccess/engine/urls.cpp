#include "core/htaccess/engine/urls.h"

#include <fmt/core.h>

#include <array>

#include "core/htaccess/parser/syntax.h"
#include "core/http/authority.h"
#include "core/http/syntax.h"

namespace velocity::htaccess {

void append_escape(char c, std::string& text) {
  text += fmt::format("%{:02x}", static_cast<unsigned char>(c));
}

std::string escape_path(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (is_letter(c) || is_digit(c) || is_one_of(c, "/-._~!$&'()*+,;=:@")) {
      escaped += c;
    } else {
      append_escape(c, escaped);
    }
  }
  return escaped;
}

std::string unescape_path(std::string_view text) {
  std::string plain;
  for (std::size_t at = 0; at < text.size(); ++at) {
    plain += text[at];
    if (text[at] != '%') continue;
    const std::string_view digits = text.substr(at + 1, 2);
    unsigned char byte = 0;
    const char* end = std::from_chars(digits.begin(), digits.end(), byte, 16).ptr;
    if (end - digits.begin() != 2 || byte == 0) return "";
    if (byte == '/') continue;
    plain.back() = static_cast<char>(byte);
    at += 2;
  }
  return plain;
}

std::size_t origin_bytes(std::string_view url) {
  constexpr auto kSchemes =
      std::to_array<std::string_view>({"http://", "https://", "ftp://", "ws://", "wss://"});
  for (const std::string_view scheme : kSchemes) {
    if (starts_with_ignoring_case(url, scheme)) {
      return std::min(url.find_first_of("/?", scheme.size()), url.size());
    }
  }
  constexpr std::string_view kMail = "mailto:";
  return starts_with_ignoring_case(url, kMail) ? kMail.size() : 0;
}

std::string own_origin(std::string_view host, bool secure) {
  const bool has_usual_port = port_of(host) == (secure ? 443 : 80);
  return fmt::format("{}://{}", secure ? "https" : "http",
                     in_lower_case(has_usual_port ? host_of(host) : host));
}

}  // namespace velocity::htaccess
