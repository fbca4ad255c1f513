#include "tls/secrets.h"

#include <openssl/rand.h>
#include <sys/mman.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "core/system/files.h"
#include "tls/errors.h"

namespace velocity::tls {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Pem, file, text)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Credential, chain, key)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Secrets::Host, names, credential)

Result<TicketKey> TicketKey::generate() {
  TicketKey key{};
  if (RAND_priv_bytes(reinterpret_cast<unsigned char*>(&key), sizeof key) != 1) {
    return fail("cannot make a key for session tickets: {}", take_error());
  }
  return key;
}

TicketKey::~TicketKey() { OPENSSL_cleanse(this, sizeof *this); }

void UnmapTicketKeys::operator()(TicketKeys* keys) const { ::munmap(keys, sizeof *keys); }

Result<UninheritedTicketKeys> make_uninherited_ticket_keys() {
  void* page = ::mmap(nullptr, sizeof(TicketKeys), PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (page == MAP_FAILED) return fail_errno("cannot map memory for the keys of session tickets");
  UninheritedTicketKeys keys{new (page) TicketKeys{}};
  if (::madvise(page, sizeof(TicketKeys), MADV_WIPEONFORK) != 0) {
    return fail_errno("cannot keep the keys of session tickets from forks");
  }
  return keys;
}

// The ticket keys go first and bare, since an encoder leaves copies behind. Unlike JSON,
// MessagePack takes text that is not UTF-8.
Result<> write_secrets(int file, const Secrets& secrets) {
  std::string hosts;
  nlohmann::json::to_msgpack(secrets.hosts, hosts);
  return write_all(file, {reinterpret_cast<const char*>(&secrets.ticket_keys), sizeof(TicketKeys)})
      .and_then([&] { return write_all(file, hosts); });
}

Result<Secrets> read_secrets(int file) {
  Secrets secrets{};
  const ssize_t key_bytes = ::read(file, &secrets.ticket_keys, sizeof(TicketKeys));
  const auto rest = read_all(file);
  if (!rest) return fail(rest.error());
  const auto hosts = nlohmann::json::from_msgpack(*rest, true, false);
  if (key_bytes != sizeof(TicketKeys) || hosts.is_discarded()) {
    return fail("the keys arrived damaged");
  }
  hosts.get_to(secrets.hosts);
  return secrets;
}

}  // namespace velocity::tls
