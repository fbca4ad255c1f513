#include "tls/secrets.h"

#include <openssl/rand.h>

#include <nlohmann/json.hpp>

#include "tls/errors.h"

namespace velocity::tls {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Pem, file, text)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Credential, chain, key)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TicketKey, name, cipher_key, mac_key)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TicketKeys, current, previous)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Secrets::Host, names, credential)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Secrets, hosts, ticket_keys)

Result<TicketKey> TicketKey::generate() {
  TicketKey key{};
  if (RAND_priv_bytes(reinterpret_cast<unsigned char*>(&key), sizeof key) != 1) {
    return fail("cannot make a key for session tickets: {}", take_error());
  }
  return key;
}

// Unlike JSON, MessagePack takes text that is not UTF-8.
std::string encode(const Secrets& secrets) {
  std::string bytes;
  nlohmann::json::to_msgpack(secrets, bytes);
  return bytes;
}

Result<Secrets> decode_secrets(std::string_view bytes) {
  const auto document = nlohmann::json::from_msgpack(bytes, true, false);
  if (document.is_discarded()) return fail("the keys arrived damaged");
  return document.get<Secrets>();
}

}  // namespace velocity::tls
