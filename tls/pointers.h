// Owners for OpenSSL's objects. For this folder's sources only, since it brings in OpenSSL.
#pragma once

#include <openssl/x509.h>

#include <memory>

namespace velocity::tls {

template <auto kFree>
struct FreedBy {
  void operator()(auto* object) const { kFree(object); }
};

template <class Object, auto kFree>
using Owned = std::unique_ptr<Object, FreedBy<kFree>>;

inline void free_certificates(STACK_OF(X509) * list) { sk_X509_pop_free(list, X509_free); }

// A Credential, parsed.
struct KeyPair {
  Owned<X509, X509_free> leaf;
  Owned<STACK_OF(X509), free_certificates> issuers;
  Owned<EVP_PKEY, EVP_PKEY_free> key;
};

}  // namespace velocity::tls
