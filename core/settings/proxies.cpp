#include "core/settings/proxies.h"

#include "core/http/syntax.h"
#include "core/settings/address_ranges.h"
#include "core/settings/row.h"

namespace velocity::settings {
namespace {

struct AddressHeader {
  using Type = std::string;
  std::string_view placeholder = "NAME";

  static std::string allowed() {
    return "the name of a header that holds bare addresses, such as CF-Connecting-IP";
  }
  static Result<Type> read(const Value& value, const std::string& /*base*/) {
    const std::string_view name = trim(value.text);
    // Forwarded has a grammar of its own (RFC 7239).
    if (value.shape != Value::Shape::kText || !is_token(name) ||
        equals_ignoring_case(name, "Forwarded")) {
      return refuse(value, allowed());
    }
    return std::string{name};
  }
  static std::string show(const Type& name) { return name; }
};

}  // namespace

std::vector<Setting> proxy_rows() {
  return {
      row(&ConnectionSettings::trusted_proxies, kAddressRanges,
          {.key = "W.proxy.trusted", .help = "Whose X-Forwarded-For and X-Forwarded-Proto count."}),
      row(&ConnectionSettings::proxy_header, AddressHeader{},
          {.key = "W.proxy.header",
           .help = "Where they name the client's address.",
           .default_phrase = "X-Forwarded-For"}),
      row(&ConnectionSettings::proxy_protocol, Switch{},
          {.key = "W.proxy.protocol",
           .help = "Their connections begin with the PROXY protocol, version 1 or 2."}),
  };
}

Result<> check_proxies(const ServerSettings& server) {
  if (!server.trusted_proxies.empty()) return {};
  if (!server.proxy_protocol && server.proxy_header.empty()) return {};
  const char* key =
      server.proxy_protocol ? "Q.webserver.proxy.protocol" : "Q.webserver.proxy.header";
  return fail("{}: it counts only for trusted proxies; name them in Q.webserver.proxy.trusted",
              server.origin_of(key).place);
}

}  // namespace velocity::settings
