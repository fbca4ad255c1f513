#include "instances/acme/conversation/authority.h"

#include "tls/acme.h"

namespace velocity::acme {
namespace {

constexpr int kNonceTriesMax = 30;
constexpr int kReadTriesMax = 4;
constexpr Seconds kReadRetryDelay{2};

std::string to_text(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace

Outcome<> Authority::read_directory(const std::string& url) {
  const Outcome<Response> response = get(url);
  if (!response) return give_up(response.error());
  directory_ = document_in(*response);
  if (url_of("newOrder").empty()) return give_up("{} is not an ACME directory", url);
  return {};
}

Outcome<Response> Authority::get(const std::string& url) { return send({.url = url}); }

Outcome<> Authority::log_in(const tls::Pem& key, const std::string& email) {
  const Result<std::string> jwk = tls::public_jwk(key);
  if (!jwk) return give_up("{}", jwk.error().message);
  key_ = key;
  jwk_ = *jwk;

  const Json contact = Json::array({"mailto:" + email});
  Json account{{"termsOfServiceAgreed", true}};
  if (!email.empty()) account["contact"] = contact;
  const Outcome<Response> response = post(url_of("newAccount"), account);
  if (!response) return give_up(response.error());
  if (response->location.empty()) return give_up("the authority does not name the account");
  account_url_ = response->location;

  // An account that exists ignores the contact above. An old address is no reason to stop.
  const bool existed = response->status == 200;
  if (existed && !email.empty() && member_of(document_in(*response), "contact") != contact) {
    std::ignore = post(account_url_, {{"contact", contact}});
  }
  return {};
}

std::string Authority::key_authorization(const std::string& token) const {
  return token + '.' + tls::base64url(tls::sha256(jwk_));
}

Outcome<Response> Authority::post(const std::string& url, const Json& payload) {
  return send_signed(url, to_text(payload));
}

Outcome<Response> Authority::read(const std::string& url) {
  for (int tries = 1;; ++tries) {
    Outcome<Response> response = send_signed(url, "");
    if (response || !response.error().is_transient || tries == kReadTriesMax) return response;
    environment_.pause(tries * kReadRetryDelay);
  }
}

Outcome<Response> Authority::send(const Request& request) {
  if (request.url.empty()) return give_up("the authority has left out a URL that is needed");
  Result<Response> response = environment_.fetch(request);
  if (!response) return give_up({.reason = response.error().message, .is_transient = true});
  if (!response->nonce.empty()) nonce_ = response->nonce;
  if (response->status / 100 == 2) return std::move(*response);

  Problem problem = problem_in(document_in(*response));
  problem.reason = fmt::format("{} answered {}: {}", request.url, response->status, problem.reason);
  problem.retry_after = response->retry_after;
  problem.is_transient = response->status >= 500 && problem.retry_after <= kReadRetryDelay;
  return give_up(std::move(problem));
}

Outcome<Response> Authority::send_signed(const std::string& url, std::string_view payload) {
  for (int tries = 1;; ++tries) {
    if (nonce_.empty()) {
      Outcome<Response> fresh = send({Request::Method::kHead, url_of("newNonce")});
      if (!fresh) return fresh;
    }
    Result<std::string> body = sign(url, payload);
    if (!body) return give_up("{}", body.error().message);
    Outcome<Response> response = send({Request::Method::kPost, url, std::move(*body)});
    if (response || response.error().type != "badNonce" || tries == kNonceTriesMax) return response;
  }
}

Result<std::string> Authority::sign(const std::string& url, std::string_view payload) {
  Json header{{"alg", "ES256"}, {"nonce", std::exchange(nonce_, {})}, {"url", url}};
  if (account_url_.empty()) {
    header["jwk"] = Json::parse(jwk_);
  } else {
    header["kid"] = account_url_;
  }
  const std::string head = tls::base64url(to_text(header));
  const std::string content = tls::base64url(payload);
  return tls::sign(key_, head + '.' + content).map([&](const std::string& signature) {
    return to_text(
        {{"protected", head}, {"payload", content}, {"signature", tls::base64url(signature)}});
  });
}

}  // namespace velocity::acme
