#include "php/cgi/head.h"

#include "core/http/syntax.h"

namespace velocity {

std::optional<std::size_t> find_cgi_body(std::string_view output) {
  for (std::string_view rest = output; rest.find('\n') != std::string_view::npos;) {
    const std::string_view line = take_until(rest, '\n');
    if (line.empty() || line == "\r") return output.size() - rest.size();
  }
  return std::nullopt;
}

Result<CgiHead> translate_cgi_head(std::string_view head) {
  std::optional<std::string_view> status;
  std::optional<std::string> dropped;
  bool redirects = false;
  std::string fields;
  while (!head.empty()) {
    std::string_view line = trim(take_until(head, '\n'), "\r");
    if (line.empty()) break;
    const bool has_colon = is_one_of(':', line);
    const std::string_view name = take_until(line, ':');
    if (!has_colon || !is_token(name)) {
      if (!dropped) dropped = name;
      continue;
    }
    redirects = redirects || equals_ignoring_case(name, "Location");
    if (!equals_ignoring_case(name, "Status")) {
      fields += fmt::format("{}: {}\r\n", name, trim(line));
    } else if (!status) {
      status = trim(line);
    }
  }
  if (!status && fields.empty()) {
    if (dropped) return fail("sent \"{:.64}\" where a header belongs", *dropped);
    return fail("sent an empty head");
  }

  std::string_view reason = status.value_or(redirects ? "302 Found" : "200 OK");
  const int code = parse_number<int>(take_until(reason, ' ')).value_or(0);
  if (code < 200 || code > 999) return fail("sent a status that is not from 200 to 999");
  return CgiHead{fmt::format("{} {}\r\n{}", code, reason, fields), std::move(dropped)};
}

}  // namespace velocity
