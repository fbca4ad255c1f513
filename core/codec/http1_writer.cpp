#include "core/codec/http1_writer.h"

#include <array>
#include <charconv>

#include "core/http/syntax.h"

namespace velocity {
namespace {

void append_number(std::string& out, std::uint64_t number, int base = 10) {
  std::array<char, 20> digits{};
  const char* end = std::to_chars(digits.begin(), digits.end(), number, base).ptr;
  out.append(digits.data(), end - digits.data());
}

void append_status_line(std::string& out, const ResponseHead& head) {
  out += "HTTP/1.1 ";
  append_number(out, head.status);
  out += ' ';
  out += head.reason.empty() ? reason_phrase(head.status) : head.reason;
  out += kLineEnd;
}

void append_fields(std::string& out, std::span<const Field> fields) {
  for (const auto& [name, value] : fields) {
    out.append(name).append(": ").append(value).append(kLineEnd);
  }
}

}  // namespace

void append_http1_head(std::string& out, const ResponseHead& head, Http1Framing framing,
                       std::string_view date) {
  append_status_line(out, head);
  out.append("Server: ").append(kServerName).append("\r\nDate: ").append(date).append(kLineEnd);
  append_fields(out, head.fields);

  if (framing.chunked) {
    out += "Transfer-Encoding: chunked\r\n";
  } else if (head.states_length()) {
    out += "Content-Length: ";
    append_number(out, *head.content_length);
    out += kLineEnd;
  }

  if (!framing.keep_alive) {
    out += "Connection: close\r\n";
  } else if (framing.client_version == HttpVersion::k10) {
    out += "Connection: keep-alive\r\n";
  }
  out += kLineEnd;
}

void append_http1_interim_head(std::string& out, const ResponseHead& head) {
  append_status_line(out, head);
  append_fields(out, head.fields);
  out += kLineEnd;
}

void append_chunk_size(std::string& out, std::uint64_t bytes) {
  append_number(out, bytes, 16);
  out += kLineEnd;
}

}  // namespace velocity
