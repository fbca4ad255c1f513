#include "instances/server/site/access_control.h"

#include <array>

#include "instances/server/exchange/answers.h"
#include "instances/server/passwords/password_hash.h"

namespace velocity {
namespace {

Denial ask_for_password(const BasicAuth& auth) {
  return {401, {}, "WWW-Authenticate", basic_challenge(auth.realm)};
}

Denial ask_to_wait(int status, std::string_view cause, Duration wait) {
  return {status, cause, "Retry-After",
          std::to_string(std::chrono::ceil<std::chrono::seconds>(wait).count())};
}

// Why no password can be right for that user, or "".
std::string_view objection_to(std::string_view user, std::optional<std::string_view> hash,
                              const BasicAuth& auth) {
  if (!hash) return "there is no such user";
  if (!is_usable_hash(*hash)) return "the file has no usable hash for it; set one with htpasswd -B";
  if (!auth.users.empty() && std::ranges::count(auth.users, user) == 0)
    return "it is not among the users who are allowed";
  return "";
}

}  // namespace

void Denial::answer(Exchange& exchange) const {
  // Otherwise it would get the lifetime that a rule has meant for the file.
  const std::array fields{Field{"Cache-Control", "no-store"}, Field{field_name, field_value}};
  answer_status(exchange, status, cause, std::span{fields}.first(field_name.empty() ? 1 : 2));
}

Admission AccessControl::admit(Exchange& exchange, std::span<const Rule* const> rules) {
  // The limits come first, so that they also slow down whoever guesses passwords.
  if (Clearance& clearance = exchange.record().clearance; clearance == Clearance::kNone) {
    clearance = Clearance::kCounted;
    for (const Rule* rule : rules) {
      if (!rule->limit) continue;
      if (auto denial = count(exchange, *rule)) return std::move(*denial);
    }
  }
  for (const Rule* rule : rules) {
    if (!rule->auth) continue;
    Admission admission = check_password(exchange, *rule->auth);
    if (!std::holds_alternative<Admitted>(admission)) return admission;
  }
  return Admitted{};
}

std::optional<Denial> AccessControl::count(Exchange& exchange, const Rule& rule) {
  const RateLimit& limit = *rule.limit;
  zone_.clear();
  fmt::format_to(std::back_inserter(zone_), "{} {} {} {}", application_, rule.origin,
                 limit.interval.count(), limit.burst);
  const std::string& client = exchange.endpoints().remote.address;
  const Duration wait = rates_.take(zone_, client, limit, now_);
  if (wait == Duration::zero()) return std::nullopt;
  if (limit_lines_.allows(now_)) {
    log::warning("429 for {}: it exceeds the limit of {}{}", client, rule.origin,
                 request_tag(exchange.id()));
  }
  return ask_to_wait(429, {}, wait);
}

Admission AccessControl::check_password(Exchange& exchange, const BasicAuth& auth) {
  if (exchange.record().clearance == Clearance::kExempt) return Admitted{};
  const std::optional<Credentials> credentials = basic_credentials(exchange.request());
  if (!credentials) return ask_for_password(auth);
  const Result<const Htpasswd*> file = files_.read(auth.file);
  if (!file) {
    if (failure_lines_.allows(now_))
      log::error("500: {}{}", file.error().message, request_tag(exchange.id()));
    return Denial{500, "the password cannot be checked"};
  }

  const std::string& user = credentials->user;
  const std::optional<std::string_view> own_hash = (*file)->hash_of(user);
  const std::string_view objection = objection_to(user, own_hash, auth);
  const std::string_view hash = objection.empty() ? own_hash.value_or("") : (*file)->decoy();
  if (hash.empty()) return refuse_user(exchange, auth, user, objection);
  const auto outcome = verifier_.verify({.credentials = *credentials,
                                         .hash = hash,
                                         .is_decoy = !objection.empty(),
                                         .client = exchange.endpoints().remote.address});
  if (const auto* check = std::get_if<PasswordCheck*>(&outcome)) return *check;

  using enum PasswordVerifier::Verdict;
  const auto verdict = std::get<PasswordVerifier::Verdict>(outcome);
  if (verdict == kRight) return Admitted{};
  if (verdict == kWrong)
    return refuse_user(exchange, auth, user, objection.empty() ? "wrong password" : objection);
  constexpr std::string_view kCause = "too many passwords wait to be checked";
  const int status = verdict == kClientHasTooMany ? 429 : 503;
  if (limit_lines_.allows(now_)) {
    log::warning("{} for {}: {}{}", status, exchange.endpoints().remote.address, kCause,
                 request_tag(exchange.id()));
  }
  return ask_to_wait(status, kCause, std::chrono::seconds{1});
}

Denial AccessControl::refuse_user(Exchange& exchange, const BasicAuth& auth, std::string_view user,
                                  std::string_view reason) {
  if (password_lines_.allows(now_)) {
    log::warning(R"(401 for {}, by {}, as the user "{}": {}{})",
                 exchange.endpoints().remote.address, auth.file, user.substr(0, 100), reason,
                 request_tag(exchange.id()));
  }
  return ask_for_password(auth);
}

}  // namespace velocity
