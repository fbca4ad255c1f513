#include "core/settings/rule_proxy.h"

#include "core/http/authority.h"
#include "core/http/syntax.h"
#include "core/settings/entry.h"
#include "core/settings/rules.h"
#include "core/system/socket_address.h"

namespace velocity::settings {
namespace {

constexpr std::string_view kHttpScheme = "http://";
constexpr std::string_view kUnixScheme = "unix:";
constexpr std::string_view kUpstreamForms = "http://HOST:PORT or unix:PATH";

// As in nginx, a colon parts the socket from the path: "unix:/run/app.sock:/v2/".
Result<ProxyTarget> read_socket_url(std::string_view rest, const std::string& base) {
  const std::string_view written = rest.substr(0, rest.find(":/"));
  if (written.empty() || is_one_of('$', written))
    return fail("the socket must be a fixed path, such as unix:/run/app.sock");
  auto socket = Path{}.read(text_value(std::string{written}), base);
  if (!socket) return fail(socket.error());
  if (!SocketAddress::of_path(*socket))
    return fail("{} is longer than the 107 bytes that a socket's path may have", *socket);
  rest.remove_prefix(std::min(written.size() + 1, rest.size()));
  return ProxyTarget{{.name = std::string{kUnixScheme} + *socket, .socket = *socket},
                     std::string{rest}};
}

Result<ProxyTarget> read_http_url(std::string_view rest) {
  const std::string_view authority = rest.substr(0, rest.find('/'));
  if (is_one_of('$', authority))
    return fail("the host and the port must be fixed; a variable may stand only after a slash");
  if (is_one_of('@', authority))
    return fail("the URL cannot hold a password; give an Authorization in headers");

  std::string_view host = host_of(authority);
  const std::uint16_t port = host == authority ? 80 : port_of(authority).value_or(0);
  const bool is_bracketed = host.starts_with('[') && host.ends_with(']');
  if (is_bracketed) host = host.substr(1, host.size() - 2);
  const auto is_of_name = [](char c) { return is_letter(c) || is_digit(c) || is_one_of(c, ".-_"); };
  const bool is_host = is_bracketed ? parse_address(host).has_value()
                                    : !host.empty() && std::ranges::all_of(host, is_of_name);
  if (!is_host || port == 0) {
    return refuse(text_value(std::string{authority}), "a host with a port from 1 to 65535");
  }
  return ProxyTarget{{.name = std::string{authority}, .host = std::string{host}, .port = port},
                     std::string{rest.substr(authority.size())}};
}

Result<ProxyTarget> read_upstream_url(const Value& value, const std::string& base) {
  const std::string_view url = trim(value.text);
  if (starts_with_ignoring_case(url, "https://"))
    return fail("an upstream is spoken to without TLS; write {}", kUpstreamForms);
  const bool is_http = starts_with_ignoring_case(url, kHttpScheme);
  // nginx writes "http://unix:PATH".
  const std::string_view rest = url.substr(is_http ? kHttpScheme.size() : 0);
  if (rest.starts_with(kUnixScheme)) return read_socket_url(rest.substr(kUnixScheme.size()), base);
  if (is_http) return read_http_url(rest);
  return refuse(value, std::string{kUpstreamForms});
}

void hide_values(Value& map) {
  for (Value& item : map.items) {
    if (!item.text.empty()) item.text = "...";
  }
}

}  // namespace

Result<ProxyTarget> ProxyUrl::read(const Value& value, const std::string& base) {
  if (!is_map(value)) return read_upstream_url(value, base);
  std::string url;
  std::vector<ConfiguredField> headers;
  const Result<> read =
      read_keys(value, base, {{"url", url, Text{}}, {"headers", headers, HeaderFields{}}});
  if (!read) return fail(read.error());
  if (url.empty()) return fail("url: missing; write {}", kUpstreamForms);
  auto target = read_upstream_url(text_value(url), base);
  if (!target) return fail("url: {}", target.error().message);
  if (std::ranges::any_of(headers, [](const ConfiguredField& field) {
        return equals_ignoring_case(field.name, "Host") && field.value.empty();
      })) {
    return fail("headers: Host: a request must have one");
  }
  target->upstream.headers = std::move(headers);
  return target;
}

Value without_upstream_secrets(Value rule) {
  for (Value& key : rule.items) {
    if (!equals_ignoring_case(key.name, "proxy")) continue;
    for (Value& part : key.items) hide_values(part);
  }
  return rule;
}

}  // namespace velocity::settings
