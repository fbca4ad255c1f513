#include "core/codec/http2_head.h"

namespace velocity {
namespace {

constexpr std::size_t kHeadTextBytesUsual = 512;

}  // namespace

void Http2Head::add(Field field) {
  bytes_ += field_line_bytes(field);
  if (refusal_) return;
  if (bytes_ > kRequestHeadBytesMax) {
    refusal_ = field.name == ":path" ? Refusal{414, "the target is over 64 KB"} : kHeadTooLarge;
    return;
  }

  const std::string_view value = trim(field.value);
  if (field.name == "cookie") {  // RFC 9113, section 8.2.3.
    if (!value.empty()) cookies_.append(cookies_.empty() ? "" : "; ").append(value);
  } else if (!field.name.starts_with(':') && ++field_count_ > kRequestFieldsMax) {
    refusal_ = kTooManyFields;
  } else {
    if (text_.empty()) text_.reserve(kHeadTextBytesUsual);
    text_.append(field.name).append(1, '\0').append(value).append(1, '\0');
  }
}

void Http2Head::add_malformed(Field field) {
  bytes_ += field_line_bytes(field);
  if (!refusal_) refusal_ = kMalformedField;
}

std::optional<Refusal> Http2Head::finish(bool body_follows) {
  std::optional<std::string_view> authority;
  head_.fields.reserve(field_count_ + 2);
  for (std::string_view rest = text_; !rest.empty();) {
    const std::string_view name = take_until(rest, '\0');
    const std::string_view value = take_until(rest, '\0');
    if (!name.starts_with(':')) {
      head_.fields.push_back({name, value});
    } else if (name == ":method") {
      head_.method = value;
    } else if (name == ":path") {
      head_.target = value;
    } else if (name == ":authority") {
      authority = value;
    }
  }
  if (refusal_) return refusal_;
  if (!cookies_.empty()) head_.fields.push_back({"cookie", cookies_});

  // RFC 9113, section 8.3.1. Scripts look for the name in HTTP_HOST.
  if (authority) {
    const auto host = head_.find("host");
    if (!host) head_.fields.insert(head_.fields.begin(), {"host", *authority});
    if (host && !equals_ignoring_case(*host, *authority)) {
      return Refusal{400, "Host and :authority differ"};
    }
  }

  if (head_.method == "CONNECT") return kNotAProxy;
  if (!is_valid_method_and_target(head_) ||
      !(head_.target.starts_with('/') || head_.target == "*")) {
    return Refusal{400, ":method or :path is malformed"};
  }
  if (const auto refusal = reduce_target(text_, head_)) return refusal;
  if (const auto refusal = interpret_fields(head_)) return refusal;
  head_.chunked = body_follows && !head_.content_length;
  return std::nullopt;
}

}  // namespace velocity
