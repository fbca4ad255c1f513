#include "core/codec/script_head.h"

#include <algorithm>
#include <array>

#include "core/http/syntax.h"

namespace velocity {
namespace {

constexpr auto kHiddenFields = std::to_array<std::string_view>(
    {// The connection's (RFC 9110, section 7.6.1).
     "Connection", "Keep-Alive", "Proxy-Connection", "TE", "Trailer", "Transfer-Encoding",
     "Upgrade",
     // The server's.
     "Date", "Server",
     // Meant for the server.
     "Status", "X-Accel-Buffering", "X-Accel-Charset", "X-Accel-Limit-Rate"});

// Nothing for a line that is unfinished, or that a client could read as two.
std::optional<std::string_view> take_header_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\r'));
  if (!text.substr(line.size()).starts_with(kLineEnd) || is_one_of('\n', line) ||
      is_one_of('\0', line)) {
    return std::nullopt;
  }
  text.remove_prefix(line.size() + kLineEnd.size());
  return line;
}

}  // namespace

Result<ResponseHead> parse_script_head(std::string_view text, std::vector<Field>& fields) {
  fields.clear();
  std::string_view status_line = take_header_line(text).value_or("");
  const std::string_view code = take_until(status_line, ' ');
  ResponseHead head{.status = parse_number<int>(code).value_or(0), .reason = trim(status_line)};
  // After 101 the client would stop speaking HTTP, and the server would not.
  if (code.size() != 3 || head.status < 100 || head.status == 101) {
    return fail("the script sent the invalid status \"{:.32}\"", code);
  }

  while (!text.empty()) {
    auto line = take_header_line(text);
    if (!line) return fail("the script sent a header with a line break or a NUL in it");
    const std::string_view name = take_until(*line, ':');
    const std::string_view value = trim(*line);
    if (!is_token(name)) return fail("the script sent the invalid header name \"{:.64}\"", name);

    if (equals_ignoring_case(name, "Content-Length")) {
      // As in nginx 1.22, the last one counts, and one that is no number leaves the length open.
      head.content_length = parse_number<std::uint64_t>(value);
    } else if (equals_ignoring_case(name, "Content-Type")) {
      // Likewise, and an empty one is how a script sends none.
      std::erase_if(fields,
                    [&](const Field& field) { return equals_ignoring_case(field.name, name); });
      if (!value.empty()) fields.push_back({name, value});
    } else if (equals_ignoring_case(name, "X-Accel-Redirect")) {
      head.accel_redirect = value;
    } else if (equals_ignoring_case(name, "X-Accel-Expires")) {
      head.accel_expires = value;
    } else if (!contains_ignoring_case(kHiddenFields, name)) {
      fields.push_back({name, value});
    }
  }
  head.fields = fields;
  return head;
}

}  // namespace velocity
