#include "core/settings/push_rows.h"

#include "core/http/authority.h"
#include "core/http/syntax.h"
#include "core/settings/row.h"

namespace velocity::settings {
namespace {

// Never shown, not even in an error. It is taken as it is, since any byte counts in a signature.
struct JwtKey : Secret {
  static constexpr std::size_t kKeyBytesMax = 16 * kKiB;

  static std::string allowed() { return "a secret for HMAC, or the text of a public key in PEM"; }
  static Result<std::string> read(const Value& value, const std::string& /*base*/) {
    if (value.shape != Value::Shape::kText || value.text.size() > kKeyBytesMax)
      return fail("the value is not {}", allowed());
    if (value.text.find("PRIVATE KEY-----") != std::string::npos)
      return fail("the value is a private key; give the hub the public one");
    return value.text;
  }
};

// It becomes part of a path.
struct PusherName : Text {
  static std::string allowed() { return "up to 128 letters, digits, -, _ and ."; }
  static Result<std::string> read(const Value& value, const std::string& /*base*/) {
    const auto is_allowed = [](char c) {
      return is_letter(c) || is_digit(c) || is_one_of(c, "-_.");
    };
    if (value.shape != Value::Shape::kText || value.text.size() > 128 ||
        value.text.starts_with('.') || !std::ranges::all_of(value.text, is_allowed)) {
      return refuse(value, allowed());
    }
    return value.text;
  }
};

// Yields it as a browser sends it: in lower case, and without the scheme's own port.
struct WebOrigin {
  using Type = std::string;

  static std::string allowed() { return "an origin such as https://example.com, or *"; }
  static Result<std::string> read(const Value& value, const std::string& /*base*/) {
    std::string origin{trim(value.text)};
    if (origin == "*") return origin;
    std::ranges::transform(origin, origin.begin(), to_lower);
    if (origin.ends_with('/')) origin.pop_back();

    std::string_view authority = origin;
    const std::string_view scheme = take_until(authority, ':');
    const bool has_slashes = authority.starts_with("//");
    if (has_slashes) authority.remove_prefix(2);
    const std::string_view host = host_of(authority);
    const auto is_allowed = [](char c) {
      return is_letter(c) || is_digit(c) || is_one_of(c, "-_.[]:");
    };
    if (!has_slashes || !is_token(scheme) || host.empty() ||
        !std::ranges::all_of(host, is_allowed) || (host != authority && !port_of(authority))) {
      return refuse(value, allowed());
    }
    const std::optional<std::uint16_t> port = port_of(authority);
    if ((scheme == "http" && port == 80) || (scheme == "https" && port == 443))
      return fmt::format("{}://{}", scheme, host);
    return origin;
  }
  static std::string show(const std::string& origin) { return origin; }
};

// FNV-1a, which every server and every release works out alike.
std::uint64_t space_named(std::string_view host) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char c : host) hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001b3;
  return hash;
}

std::string_view lack_in(const PushSettings& push) {
  const auto& [mercure, pusher] = push;
  if (mercure.is_on() && mercure.subscriber_key.empty() && !mercure.anonymous)
    return "push.mercure lets nobody subscribe; set its subscriberKey, or anonymous to true";
  if (pusher.id.empty() != pusher.secret.empty() || pusher.key.empty() != pusher.secret.empty())
    return "push.pusher needs all of id, key and secret";
  return "";
}

}  // namespace

std::vector<Setting> push_rows() {
  constexpr ListOf<WebOrigin> kOrigins{{}, ','};
  return {
      row(&MercureSettings::publisher_key, JwtKey{},
          {.key = "W.push.mercure.publisherKey", .help = "Verifies the tokens of publishers."}),
      row(&MercureSettings::subscriber_key, JwtKey{},
          {.key = "W.push.mercure.subscriberKey", .help = "Verifies the tokens of subscribers."}),
      row(&MercureSettings::anonymous, Switch{},
          {.key = "W.push.mercure.anonymous",
           .help = "Let a client without a token subscribe to public updates."}),
      row(&MercureSettings::origins, kOrigins,
          {.key = "W.push.mercure.origins",
           .help = "Whose pages may use the hub, besides the site's own."}),
      row(&PusherSettings::id, PusherName{},
          {.key = "W.push.pusher.id", .help = "The id in the paths of the Pusher API."}),
      row(&PusherSettings::key, PusherName{},
          {.key = "W.push.pusher.key", .help = "The public key with which clients connect."}),
      row(&PusherSettings::secret, Secret{},
          {.key = "W.push.pusher.secret",
           .help = "Signs the API's requests and the subscriptions to private channels."}),
      row(&PusherSettings::origins, kOrigins,
          {.key = "W.push.pusher.origins",
           .help = "Whose pages may open a WebSocket, besides the site's own."}),
      row(&PusherSettings::client_events_per_second, Number{.most = 10'000},
          {.key = "W.push.pusher.clientEvents",
           .help = "Client events that one connection may send each second; 0 allows none."}),
      row(&PusherSettings::members_max, Number{.least = 1, .most = 100'000},
          {.key = "W.push.pusher.maxMembers", .help = "Users in one presence channel."}),
      row(&ApplicationSettings::push_heartbeat_seconds,
          Number{.least = 1, .most = 3600, .placeholder = "SECONDS"},
          {.key = "W.push.heartbeat",
           .help = "Seconds between the signs of life that keep a subscriber's connection open."}),
  };
}

void set_spaces_apart(const HostEntry& entry, PushSettings& push) {
  const std::uint64_t space = space_named(entry.host.names.front());
  for (const Assignment& each : entry.assignments) {
    const std::string_view key = each.setting->key;
    if (key.ends_with(".origins")) continue;
    if (key.starts_with("W.push.mercure.")) push.mercure.space = space;
    if (key.starts_with("W.push.pusher.")) push.pusher.space = space;
  }
}

Result<> check_push(const ApplicationSettings& application) {
  for (std::size_t site = 0; site < application.sites.size(); ++site) {
    const std::string_view lack = lack_in(application.sites[site].push);
    if (lack.empty()) continue;
    if (site == 0 && !application.is_host()) return fail("Q.webserver.{}", lack);
    const auto host = std::ranges::find(application.hosts, site, &Host::site);
    return fail("the host {}: {}", host->names.front(), lack);
  }
  return {};
}

}  // namespace velocity::settings
