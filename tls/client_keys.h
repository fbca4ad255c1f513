// Takes a client's established connection out of OpenSSL's hands, as plain data. Whoever owns the
// SSL object has still made the handshake, and so has checked the server in its own way.
#pragma once

#include "tls/traffic_keys.h"

struct ssl_cipher_st;

namespace velocity::tls {

struct ClientKeys {
  struct Half {
    TrafficKeys keys;
    TrafficSecret secret;  // TLS 1.3 only.

    // As a KeyUpdate demands.
    [[nodiscard]] bool update();
  };

  const ssl_cipher_st* suite;  // One of OpenSSL's constants.
  Half send;
  Half receive;
};

// Before the handshake. It sets the key log of the connection's context.
void follow_client(ssl_st& ssl);

// Nothing where only OpenSSL can carry on. After a success the object may only be shut down, which
// then sends nothing, and freed: one more record from it would repeat a nonce.
std::optional<ClientKeys> take_client_keys(ssl_st& ssl);

}  // namespace velocity::tls
