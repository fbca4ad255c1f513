// Owners for OpenSSL's objects. For this folder's sources only, since it brings in OpenSSL.
#pragma once

#include <openssl/x509.h>

#include <memory>

#include "tls/credential.h"

namespace velocity::tls {

template <auto kFree>
struct FreedBy {
  void operator()(auto* object) const { kFree(object); }
};

template <class Object, auto kFree>
using Owned = std::unique_ptr<Object, FreedBy<kFree>>;

inline void free_certificates(STACK_OF(X509) * list) { sk_X509_pop_free(list, X509_free); }

using OwnedKey = Owned<EVP_PKEY, EVP_PKEY_free>;

// A Credential, parsed.
struct KeyPair {
  Owned<X509, X509_free> leaf;
  Owned<STACK_OF(X509), free_certificates> issuers;
  OwnedKey key;
};

// In credential.cpp.
Result<OwnedKey> parse_key(const Pem& pem);
Validity validity_of(const KeyPair& pair);

}  // namespace velocity::tls
