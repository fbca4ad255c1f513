#include "instances/server/transport/domains.h"

#include <fmt/core.h>

#include "core/cache/purge_request.h"
#include "instances/server/exchange/answers.h"

namespace velocity {
namespace {

constexpr std::string_view kChallengePrefix = "/.well-known/acme-challenge/";
constexpr std::uint16_t kHttpPort = 80;
constexpr std::uint16_t kHttpsPort = 443;

// Purgers speak plain HTTP to the server beside them, and follow no redirect.
bool may_redirect(const RequestHead& request) {
  return request.target.starts_with('/') && !cache::is_purge_method(request.method);
}

}  // namespace

Domains::Domains(const std::vector<std::string>& names, const PendingChallenge& challenge)
    : challenge_{challenge} {
  for (const std::string& name : names) names_.add(name, name);
}

void Domains::note_listener(std::uint16_t port, bool secure) {
  if (!secure) plain_ports_.insert(port);
  if (secure && !secure_port_) secure_port_ = port;
}

bool Domains::redirects(Exchange& exchange) const {
  return names_.find(exchange.request().host) != nullptr && may_redirect(exchange.request()) &&
         !exchange.endpoints().secure;
}

bool Domains::answer(Exchange& exchange) const {
  const std::string* name = names_.find(exchange.request().host);
  if (name == nullptr) return false;
  // Over HTTPS too, since a proxy in front may have redirected the authority.
  if (answer_challenge(exchange, *name)) return true;
  if (!redirects(exchange)) return false;
  redirect(exchange, *name);
  return true;
}

// RFC 8555, section 8.3.
bool Domains::answer_challenge(Exchange& exchange, const std::string& name) const {
  const std::string_view target = exchange.request().target;
  if (!target.starts_with(kChallengePrefix)) return false;
  const std::string proof = challenge_.key_authorization_for(name);
  if (proof.empty() || target.substr(kChallengePrefix.size()) != proof.substr(0, proof.find('.'))) {
    return false;
  }
  const std::array<Field, 2> fields{
      {{"Content-Type", "application/octet-stream"}, {"Cache-Control", "no-store"}}};
  velocity::answer(exchange, 200, fields, proof);
  return true;
}

void Domains::redirect(Exchange& exchange, const std::string& name) const {
  const RequestHead& request = exchange.request();
  // A client that names another port than ours came through a mapping, as into a container.
  const bool is_direct = plain_ports_.contains(port_of(request.host).value_or(kHttpPort));
  const std::uint16_t port = is_direct ? secure_port_.value_or(kHttpsPort) : kHttpsPort;
  const std::string location = fmt::format(
      "https://{}{}{}", name, port == kHttpsPort ? "" : fmt::format(":{}", port), request.target);

  // After a 301, a client would repeat a POST as a GET.
  const bool is_read = request.method == "GET" || request.method == "HEAD";
  answer_status(exchange, is_read ? 301 : 308, {}, std::array{Field{"Location", location}});
}

}  // namespace velocity
