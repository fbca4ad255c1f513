// The cryptography that ACME (RFC 8555) needs. All keys are on P-256.
#pragma once

#include <string>
#include <string_view>

#include "tls/credential.h"

namespace velocity::tls {

// RFC 4648, section 5, without padding.
std::string base64url(std::string_view bytes);
std::string sha256(std::string_view bytes);

// A private key, in PEM.
Result<std::string> make_key();
// In DER.
Result<std::string> make_signing_request(const Pem& key, const std::string& name);
// As a JSON Web Key, in the form that RFC 7638 hashes.
Result<std::string> public_jwk(const Pem& key);
// With ES256 (RFC 7518, section 3.4).
Result<std::string> sign(const Pem& key, std::string_view message);

struct IssuedFacts {
  Validity validity;
  std::string id;  // As in RFC 9773, section 4.1. Empty if it names no key of its issuer.
};

// Fails unless the certificate is for that name, and for its key.
Result<IssuedFacts> read_issued(const Credential& credential, const std::string& name);

}  // namespace velocity::tls
