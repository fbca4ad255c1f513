#include "core/codec/request_checks.h"

#include <algorithm>

#include "core/http/syntax.h"

namespace velocity {
namespace {

constexpr Refusal kBadRequestLine{400, "the request line is malformed"};
constexpr Refusal kBadHost{400, "the host is not a valid name or address"};

// A field that may stand only once.
struct SingleField {
  std::string_view value;
  unsigned count = 0;

  void add(std::string_view text) {
    value = text;
    ++count;
  }
};

std::optional<Refusal> set_host(const SingleField& host, RequestHead& head) {
  if (host.count > 1) return Refusal{400, "Host is repeated"};
  if (host.count == 0) {
    if (head.version == HttpVersion::k10) return std::nullopt;
    return Refusal{400, "Host is missing"};
  }
  if (!is_valid_host(host.value)) return kBadHost;
  if (head.host.empty()) head.host = host.value;
  return std::nullopt;
}

// RFC 9112, sections 6.1 and 6.3.
std::optional<Refusal> set_framing(const SingleField& length, const SingleField& coding,
                                   RequestHead& head) {
  if (length.count + coding.count > 1) {
    return Refusal{400, "more than one field gives the length of the body"};
  }
  if (length.count == 1) {
    head.content_length = parse_number<std::uint64_t>(length.value);
    if (!head.content_length) return Refusal{400, "Content-Length is not a number"};
  }
  if (coding.count == 1) {
    if (head.version == HttpVersion::k10) return Refusal{400, "HTTP/1.0 has no Transfer-Encoding"};
    if (coding.value.empty()) return Refusal{400, "Transfer-Encoding is empty"};
    head.chunked = equals_ignoring_case(coding.value, "chunked");
    if (!head.chunked) return Refusal{501, "the only transfer coding supported is chunked"};
  }
  return std::nullopt;
}

}  // namespace

// Bytes above ASCII pass, as in nginx: some clients do not escape UTF-8.
bool is_valid_method_and_target(const RequestHead& head) {
  return is_token(head.method) && !head.target.empty() &&
         std::ranges::none_of(head.target, [](char c) { return is_control(c) || c == ' '; });
}

std::optional<Refusal> read_request_line(std::string_view line, RequestHead& head) {
  head.method = take_until(line, ' ');
  head.target = take_until(line, ' ');
  if (!is_valid_method_and_target(head)) return kBadRequestLine;

  constexpr std::string_view kProtocol = "HTTP/";
  if (!line.starts_with(kProtocol)) return kBadRequestLine;
  const std::string_view version = line.substr(kProtocol.size());
  if (version.size() != 3 || !is_digit(version[0]) || version[1] != '.' || !is_digit(version[2])) {
    return kBadRequestLine;
  }
  if (version[0] != '1') return Refusal{505, "only HTTP/1.0 and HTTP/1.1 are supported"};
  head.version = version[2] == '0' ? HttpVersion::k10 : HttpVersion::k11;

  if (head.method == "CONNECT") return kNotAProxy;
  return std::nullopt;
}

std::optional<Refusal> reduce_target(std::span<char> text, RequestHead& head) {
  if (head.target == "*" && head.method == "OPTIONS") return std::nullopt;
  head.target = head.target.substr(0, head.target.find('#'));
  if (head.target.starts_with('/')) return std::nullopt;

  if (!starts_with_ignoring_case(head.target, "http://") &&
      !starts_with_ignoring_case(head.target, "https://")) {
    return Refusal{400, "the target is neither a path nor an HTTP URL"};
  }
  std::string_view rest = head.target.substr(head.target.find(':') + 3);
  const std::size_t host_bytes = std::min(rest.find_first_of("/?"), rest.size());
  if (!rest.substr(host_bytes).starts_with('/')) {
    // The slash before the authority moves behind it.
    const std::span<char> moved = text.subspan(rest.data() - text.data() - 1, host_bytes + 1);
    std::rotate(moved.begin(), moved.begin() + 1, moved.end());
    rest = {moved.data(), rest.size() + 1};
  }
  head.host = rest.substr(0, host_bytes);
  head.target = rest.substr(host_bytes);
  if (!is_valid_host(head.host)) return kBadHost;
  return std::nullopt;
}

std::optional<Refusal> interpret_fields(RequestHead& head) {
  SingleField host;
  SingleField length;
  SingleField coding;
  bool asks_close = false;
  bool asks_keep_alive = false;
  for (const auto& [name, value] : head.fields) {
    if (equals_ignoring_case(name, "Host")) {
      host.add(value);
    } else if (equals_ignoring_case(name, "Content-Length")) {
      length.add(value);
    } else if (equals_ignoring_case(name, "Transfer-Encoding")) {
      coding.add(value);
    } else if (equals_ignoring_case(name, "Connection")) {
      asks_close = asks_close || lists_token(value, "close");
      asks_keep_alive = asks_keep_alive || lists_token(value, "keep-alive");
    } else if (equals_ignoring_case(name, "Expect") && !value.empty()) {
      if (!equals_ignoring_case(value, "100-continue")) {
        return Refusal{417, "the only expectation supported is 100-continue"};
      }
      head.expects_continue = head.version != HttpVersion::k10;
    }
  }
  head.keep_alive = !asks_close && (asks_keep_alive || head.version == HttpVersion::k11);
  if (const auto refusal = set_host(host, head)) return refusal;
  return set_framing(length, coding, head);
}

bool is_valid_host(std::string_view host) {
  const bool is_literal = host.starts_with('[');
  if (is_literal && host.find(']') == std::string_view::npos) return false;
  const std::size_t name_end = is_literal ? host.find(']') + 1 : host.find(':');
  const std::string_view name =
      is_literal ? host.substr(1, name_end - 2) : host.substr(0, name_end);
  const std::string_view port = host.substr(std::min(name_end, host.size()));

  const auto is_name_char = [is_literal](char c) {
    return is_letter(c) || is_digit(c) || is_one_of(c, is_literal ? ":.%" : ".-_~%!$&'()*+,;=");
  };
  if (name.empty() || name == "." || name.find("..") != std::string_view::npos) return false;
  return std::ranges::all_of(name, is_name_char) &&
         (port.empty() || (port.front() == ':' && std::ranges::all_of(port.substr(1), is_digit)));
}

}  // namespace velocity
