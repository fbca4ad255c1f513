// A request's head, whatever protocol carried it. Its views live as long as the request.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "core/base/text.h"

namespace velocity {

struct Field {
  std::string_view name;
  std::string_view value;

  bool operator==(const Field&) const = default;
};

enum class HttpVersion : std::uint8_t { k10, k11, k2 };

constexpr std::string_view protocol_name(HttpVersion version) {
  if (version == HttpVersion::k2) return "HTTP/2.0";
  return version == HttpVersion::k10 ? "HTTP/1.0" : "HTTP/1.1";
}

struct RequestHead {
  std::string_view method;
  std::string_view target;  // Path and query as sent, without an absolute target's authority.
  std::string_view host;    // That authority, else the Host field.
  HttpVersion version = HttpVersion::k11;
  std::vector<Field> fields;
  std::optional<std::uint64_t> content_length;
  bool chunked = false;  // A body follows, and its length is not declared.
  bool keep_alive = false;
  bool expects_continue = false;

  [[nodiscard]] bool has_body() const { return chunked || content_length.has_value(); }

  // The value of the first field with that name.
  [[nodiscard]] std::optional<std::string_view> find(std::string_view name) const {
    for (const Field& field : fields) {
      if (equals_ignoring_case(field.name, name)) return field.value;
    }
    return std::nullopt;
  }
};

}  // namespace velocity
