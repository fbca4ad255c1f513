#include "core/settings/domains.h"

#include <unistd.h>

#include <set>

#include "core/http/syntax.h"
#include "core/settings/row.h"

namespace velocity::settings {
namespace {

constexpr std::size_t kDomainBytesMax = 250;  // It names a file, with a suffix.
constexpr std::size_t kLabelBytesMax = 63;

bool is_visible_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return c > ' ' && c <= '~'; });
}

// Not a wildcard, which only a DNS challenge proves, nor an address or a lone word.
bool can_be_certified(std::string_view name) {
  const std::size_t last_dot = name.rfind('.');
  if (name.size() > kDomainBytesMax || last_dot == std::string_view::npos) return false;
  if (std::ranges::all_of(name.substr(last_dot + 1), is_digit)) return false;
  const auto fits = [](char c) { return is_letter(c) || is_digit(c) || c == '-'; };
  while (!name.empty()) {
    const std::string_view label = take_until(name, '.');
    if (label.empty() || label.size() > kLabelBytesMax || !std::ranges::all_of(label, fits)) {
      return false;
    }
  }
  return true;
}

struct DomainName {
  using Type = std::string;

  static std::string allowed() {
    return "a name such as blog.example, in ASCII and without a wildcard or a port";
  }
  static Result<Type> read(const Value& value, const std::string& /*base*/) {
    std::string name{trim(value.text)};
    std::ranges::transform(name, name.begin(), to_lower);
    if (name.ends_with('.')) name.pop_back();
    if (!can_be_certified(name)) return refuse(value, allowed());
    return name;
  }
  static std::string show(const Type& name) { return name; }
};

struct EmailAddress {
  using Type = std::string;
  std::string_view placeholder = "ADDRESS";

  static std::string allowed() { return "an address such as admin@blog.example"; }
  static Result<Type> read(const Value& value, const std::string& /*base*/) {
    const std::string_view address = trim(value.text);
    const std::size_t at = address.find('@');
    if (at == 0 || at == std::string_view::npos || !is_visible_ascii(address) ||
        !can_be_certified(address.substr(at + 1))) {
      return refuse(value, allowed());
    }
    return std::string{address};
  }
  static std::string show(const Type& address) { return address; }
};

struct HttpsUrl {
  using Type = std::string;
  static constexpr std::string_view kScheme = "https://";
  std::string_view placeholder = "URL";

  static std::string allowed() { return "a URL that starts with https://"; }
  static Result<Type> read(const Value& value, const std::string& /*base*/) {
    const std::string_view url = trim(value.text);
    if (!starts_with_ignoring_case(url, kScheme) || url.size() == kScheme.size() ||
        url[kScheme.size()] == '.' || !is_visible_ascii(url)) {
      return refuse(value, allowed());
    }
    return std::string{url};
  }
  static std::string show(const Type& url) { return url; }
};

// What no authority on the internet would certify is left out, unless the user names it.
bool is_public_name(std::string_view name) {
  return can_be_certified(name) && !name.ends_with(".localhost") && !name.ends_with(".local");
}

void listen_as_a_web_server(ServerSettings& server) {
  if (!server.is_set("Q.webserver.port")) server.port = 80;
  if (!server.https_port) server.https_port = 443;
  // An authority prefers a name's IPv6 address, and so do its visitors.
  const bool has_ipv6 = ::access("/proc/net/if_inet6", F_OK) == 0;
  if (has_ipv6 && !server.is_set("Q.webserver.host") && server.listen.empty()) {
    server.listen = {{"0.0.0.0"}, {"::"}};
  }
}

}  // namespace

std::vector<Setting> domain_rows() {
  return {
      row(&DomainSettings::domains, ListOf<DomainName>{{}, ',', "NAME"},
          {.key = "W.acme.domains",
           .flag = "--domain",
           .help = "Get and renew a certificate for this name, and serve it by HTTPS on the ports "
                   "80 and 443. Repeat the flag for more.",
           .default_phrase = "with acme.email or acme.directory, each host that has no cert",
           .flags_add_up = true}),
      row(&AcmeSettings::acme_email, EmailAddress{},
          {.key = "W.acme.email", .help = "Where the authority may write to you."}),
      row(&AcmeSettings::acme_directory, HttpsUrl{},
          {.key = "W.acme.directory",
           .help = "The authority's ACME directory.",
           .default_phrase = "Let's Encrypt's"}),
      row(&AcmeSettings::acme_ca, kFile,
          {.key = "W.acme.ca",
           .help = "The roots, in PEM, that vouch for the directory's own HTTPS.",
           .default_phrase = "the system's"}),
      row(&AcmeSettings::acme_dir, Path{.placeholder = "DIR"},
          {.key = "W.acme.dir",
           .help = "Where the account and the certificates are kept.",
           .default_phrase = "/var/lib/velocity/acme for root"}),
  };
}

Result<> settle_domains(ServerSettings& server, const std::vector<HostEntry>& hosts) {
  const std::string key = "Q.webserver.acme.domains";
  const bool takes_all = !server.is_set(key) && (server.is_set("Q.webserver.acme.email") ||
                                                 server.is_set("Q.webserver.acme.directory"));
  std::set<std::string> domains{server.domains.begin(), server.domains.end()};
  for (const HostEntry& entry : hosts) {
    const Host& host = entry.host;
    const auto named =
        std::ranges::find_if(host.names, [&](const auto& name) { return domains.contains(name); });
    if (!host.cert_file.empty() && named != host.names.end()) {
      return fail("{}: {} has a cert of its own in {}; keep one", server.origin_of(key).place,
                  *named, entry.place);
    }
    if (host.cert_file.empty() && (takes_all || named == host.names.begin())) {
      std::ranges::copy_if(host.names, std::inserter(domains, domains.end()), is_public_name);
    }
  }
  if (domains.size() > kDomainsMax) {
    return fail("{} names would get certificates, and at most {} can", domains.size(), kDomainsMax);
  }
  server.domains.assign(domains.begin(), domains.end());
  if (!domains.empty()) listen_as_a_web_server(server);
  return {};
}

}  // namespace velocity::settings
