#include "core/codec/request_writer.h"

#include <fmt/format.h>

#include "core/codec/hop_by_hop.h"
#include "core/http/authority.h"
#include "core/http/request_id.h"
#include "core/http/response.h"

namespace velocity {
namespace {

constexpr auto kWithheldFields = std::to_array<std::string_view>(
    {// The server writes or answers these itself.
     "Host", "Content-Length", "Transfer-Encoding", "Expect", "X-Real-IP", kRequestIdField,
     // An upstream would take these for its proxy's word, as it does X-Forwarded-*.
     "Forwarded", "X-Original-URL", "X-Rewrite-URL",
     // As HTTP_PROXY, it would divert the upstream's own requests.
     "Proxy"});

// WSGI, Rack and CGI do not tell "X_Real_IP" from "X-Real-IP".
bool is_same_variable(std::string_view one, std::string_view other) {
  const auto fold = [](char c) { return c == '_' ? '-' : to_lower(c); };
  return std::ranges::equal(one, other, {}, fold, fold);
}

bool is_configured(std::string_view name, const Forwarding& forwarding) {
  return std::ranges::any_of(forwarding.configured, [name](const Field& field) {
    return is_same_variable(field.name, name);
  });
}

bool is_withheld(std::string_view name, const Forwarding& forwarding) {
  constexpr std::string_view kForwardedPrefix = "X-Forwarded-";
  const auto is_it = [name](std::string_view listed) { return is_same_variable(listed, name); };
  return std::ranges::any_of(kWithheldFields, is_it) || is_it(forwarding.client_field) ||
         is_same_variable(name.substr(0, kForwardedPrefix.size()), kForwardedPrefix);
}

void append_request_field(std::string& out, std::string_view name, std::string_view value) {
  out.append(name).append(": ").append(value).append(kLineEnd);
}

std::string_view version_in_via(HttpVersion version) {
  if (version == HttpVersion::k2) return "2";
  return version == HttpVersion::k10 ? "1.0" : "1.1";
}

}  // namespace

void append_forwarded_head(std::string& out, const RequestHead& request,
                           const Forwarding& forwarding) {
  const auto add = [&](std::string_view name, std::string_view value) {
    if (!is_configured(name, forwarding)) append_request_field(out, name, value);
  };
  out.append(request.method).append(" ").append(forwarding.target).append(" HTTP/1.1\r\n");
  add("Host", forwarding.host);
  for (const auto& [name, value] : forwarding.configured) {
    if (!value.empty()) append_request_field(out, name, value);
  }
  const HopByHopFields hop_by_hop{request.fields};
  for (const auto& [name, value] : request.fields) {
    if (!is_withheld(name, forwarding) && !hop_by_hop.contain(name)) add(name, value);
  }

  // The port that the visitor has used, which a balancer or a container may have mapped.
  const fmt::format_int port{port_of(forwarding.host).value_or(forwarding.secure ? 443 : 80)};
  add("X-Forwarded-For", forwarding.client);
  add("X-Forwarded-Host", forwarding.host);
  add("X-Forwarded-Port", {port.data(), port.size()});
  add("X-Forwarded-Proto", forwarding.secure ? "https" : "http");
  add("X-Real-IP", forwarding.client);
  add(kRequestIdField, forwarding.request_id);
  out.append("Via: ").append(version_in_via(request.version)).append(" ").append(kServerName);
  out += kLineEnd;

  if (forwarding.upgrades) out += "Connection: Upgrade\r\nUpgrade: websocket\r\n";
  if (forwarding.chunked) {
    out += "Transfer-Encoding: chunked\r\n";
  } else if (forwarding.content_length) {
    const fmt::format_int length{*forwarding.content_length};
    append_request_field(out, "Content-Length", {length.data(), length.size()});
  }
  out += kLineEnd;
}

unsigned count_own_hops(const RequestHead& request) {
  unsigned hops = 0;
  for (auto [name, list] : request.fields) {
    if (!equals_ignoring_case(name, "Via")) continue;
    while (!list.empty()) {
      std::string_view hop = trim(take_until(list, ','));
      take_until(hop, ' ');
      if (hop == kServerName) ++hops;
    }
  }
  return hops;
}

}  // namespace velocity
