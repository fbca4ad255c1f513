// Requests to a certificate authority: its directory, nonces, signatures and errors (RFC 8555,
// section 6).
#pragma once

#include "instances/acme/conversation/documents.h"
#include "tls/credential.h"

namespace velocity::acme {

class Authority {
 public:
  explicit Authority(Environment& environment) : environment_{environment} {}

  // This comes first.
  Outcome<> read_directory(const std::string& url);
  // Such as "newOrder". Empty if the directory lacks it.
  [[nodiscard]] std::string url_of(const char* resource) const {
    return text_of(directory_, resource);
  }

  // A status outside 2xx is a problem, here and below.
  Outcome<Response> get(const std::string& url);

  // Finds the key's account or makes it, which agrees to the terms. The rest needs this.
  Outcome<> log_in(const tls::Pem& key, const std::string& email);
  [[nodiscard]] std::string key_authorization(const std::string& token) const;
  Outcome<Response> post(const std::string& url, const Json& payload);
  // POST-as-GET. It changes nothing, so it is repeated after a passing fault.
  Outcome<Response> read(const std::string& url);

 private:
  Outcome<Response> send(const Request& request);
  Outcome<Response> send_signed(const std::string& url, std::string_view payload);
  Result<std::string> sign(const std::string& url, std::string_view payload);

  Environment& environment_;
  Json directory_;
  tls::Pem key_;
  std::string jwk_;
  std::string account_url_;
  std::string nonce_;  // Not used yet.
};

}  // namespace velocity::acme
