#include "core/compression/policy.h"

#include <array>

#include "core/http/syntax.h"

namespace velocity {
namespace {

constexpr auto kCompressibleTypes = std::to_array<std::string_view>(
    {"application/javascript", "application/json", "application/xml", "application/x-javascript",
     "application/ecmascript", "application/x-ndjson", "application/yaml", "application/wasm",
     "application/vnd.ms-fontobject", "font/otf", "font/ttf", "image/vnd.microsoft.icon",
     "image/x-icon"});

// They describe the bytes as the script made them.
constexpr auto kBindingFields =
    std::to_array<std::string_view>({"Content-Encoding", "Content-Range", "Content-Digest",
                                     "Repr-Digest", "Digest", "Content-MD5"});

}  // namespace

bool is_compressible_type(std::string_view media_type) {
  const std::string_view type = trim(take_until(media_type, ';'));
  // An event stream would hold an encoder for hours, for messages too small to gain from it.
  if (starts_with_ignoring_case(type, "text/")) {
    return !equals_ignoring_case(type, "text/event-stream");
  }
  const std::string_view syntax = type.substr(std::min(type.rfind('+'), type.size()));
  return equals_ignoring_case(syntax, "+json") || equals_ignoring_case(syntax, "+xml") ||
         contains_ignoring_case(kCompressibleTypes, type);
}

bool forbids_compression(const Field& field) {
  return contains_ignoring_case(kBindingFields, field.name) ||
         (equals_ignoring_case(field.name, "Cache-Control") &&
          lists_token(field.value, "no-transform"));
}

bool is_compressible(const ResponseHead& head) {
  if (head.content_length.value_or(kCompressedBytesMin) < kCompressedBytesMin) return false;
  if (!status_allows_body(head.status) || head.status == 205 || head.status == 206) return false;
  bool has_such_type = false;
  for (const Field& field : head.fields) {
    if (forbids_compression(field)) return false;
    if (equals_ignoring_case(field.name, "Content-Type"))
      has_such_type = is_compressible_type(field.value);
  }
  return has_such_type;
}

}  // namespace velocity
