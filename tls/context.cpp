#include "tls/context.h"

#include <openssl/core_names.h>
#include <openssl/rand.h>
#include <openssl/ssl.h>

#include <map>
#include <optional>

#include "core/base/text.h"
#include "tls/errors.h"
#include "tls/pointers.h"
#include "tls/secrets.h"
#include "tls/self_signed.h"

namespace velocity::tls {
namespace {

// Forward secret and authenticated, and the kernel has them all.
constexpr const char* kTls13Ciphers =
    "TLS_AES_128_GCM_SHA256:TLS_AES_256_GCM_SHA384:TLS_CHACHA20_POLY1305_SHA256";
constexpr const char* kTls12Ciphers =
    "ECDHE-ECDSA-AES128-GCM-SHA256:ECDHE-RSA-AES128-GCM-SHA256:"
    "ECDHE-ECDSA-AES256-GCM-SHA384:ECDHE-RSA-AES256-GCM-SHA384:"
    "ECDHE-ECDSA-CHACHA20-POLY1305:ECDHE-RSA-CHACHA20-POLY1305";
constexpr int kSecurityLevel = 2;  // 112 bits, whatever openssl.cnf says.

// In the order of preference, each after its length.
constexpr std::string_view kProtocols = "\2h2\10http/1.1\10http/1.0";
constexpr std::string_view kHttp1Protocols = kProtocols.substr(3);
// All of the ALPN extension from an authority, which offers nothing else.
constexpr std::string_view kChallengeOffer{"\0\13\12acme-tls/1", 13};

// What OpenSSL expects from a ticket callback.
enum TicketOutcome { kTicketError = -1, kTicketUnknown, kTicketGood, kTicketGoodButRenew };

// Since 3.5 OpenSSL's own groups begin with the post-quantum X25519MLKEM768. Before, they include
// ffdhe8192, with which any client could keep an instance busy.
bool set_groups(SSL_CTX* shared) {
  constexpr unsigned long kOpenSsl35 = 0x30500000;
  return OpenSSL_version_num() >= kOpenSsl35 ||
         SSL_CTX_set1_groups_list(shared, "X25519:P-256:P-384:P-521") == 1;
}

bool set_policy(SSL_CTX* shared) {
  SSL_CTX_set_security_level(shared, kSecurityLevel);
  // A client that lists ChaCha20 first has no AES instructions.
  SSL_CTX_set_options(shared, SSL_OP_CIPHER_SERVER_PREFERENCE | SSL_OP_PRIORITIZE_CHACHA |
                                  SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_COMPRESSION);
  // Without NO_AUTO_CHAIN, each handshake would search for the issuers of a lone certificate.
  SSL_CTX_set_mode(shared, SSL_MODE_RELEASE_BUFFERS | SSL_MODE_NO_AUTO_CHAIN);
  // The next connection reaches any instance, so only tickets can resume a session.
  SSL_CTX_set_session_cache_mode(shared, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_timeout(shared, kTicketLifetime.count());
  return SSL_CTX_set_num_tickets(shared, 1) == 1 &&
         SSL_CTX_set_min_proto_version(shared, TLS1_2_VERSION) == 1 &&
         SSL_CTX_set_ciphersuites(shared, kTls13Ciphers) == 1 &&
         SSL_CTX_set_cipher_list(shared, kTls12Ciphers) == 1 && set_groups(shared);
}

bool present(SSL* ssl, const KeyPair& pair) {
  SSL_certs_clear(ssl);  // Or one with another type of key would stay on offer.
  return SSL_use_cert_and_key(ssl, pair.leaf.get(), pair.key.get(), pair.issuers.get(), 1) == 1;
}

// Empty if the ClientHello lacks it.
std::string_view hello_extension(SSL* ssl, unsigned type) {
  const unsigned char* bytes = nullptr;
  std::size_t size = 0;
  if (SSL_client_hello_get0_ext(ssl, type, &bytes, &size) != 1) return {};
  return {reinterpret_cast<const char*>(bytes), size};
}

// A connection's only application data is this mark.
bool is_challenge(const SSL* ssl) { return SSL_get_app_data(ssl) != nullptr; }

tl::unexpected<Error> refuse_certificate(const Credential& credential) {
  return fail("cannot use the certificate in {}: {}", credential.chain.file, take_error());
}

// Parsed when a client first asks for it. That takes a millisecond or more, so an instance that
// parsed all of thousands would stall at each renewal. The supervisor has tried each one alone.
class LazyKeyPair {
 public:
  explicit LazyKeyPair(Credential credential) : credential_{std::move(credential)} {}

  const Result<KeyPair>& get() const {
    if (!pair_) pair_.emplace(parse(credential_));
    return *pair_;
  }

 private:
  Credential credential_;
  mutable std::optional<Result<KeyPair>> pair_;
};

}  // namespace

struct Context::State {
  static const State& of(const SSL* ssl) {
    return *static_cast<const State*>(SSL_CTX_get_app_data(SSL_get_SSL_CTX(ssl)));
  }
  static int meet_challenge(SSL* ssl, int* alert, void* /*argument*/);
  static int choose_certificate(SSL* ssl, void* /*argument*/);
  static int choose_protocol(SSL* ssl, const unsigned char** chosen, unsigned char* chosen_size,
                             const unsigned char* offered, unsigned offered_size,
                             void* /*argument*/);
  static int key_ticket(SSL* ssl, unsigned char* name, unsigned char* iv, EVP_CIPHER_CTX* cipher,
                        EVP_MAC_CTX* mac, int sealing);

  Result<> add(const Secrets::Host& host);
  [[nodiscard]] std::size_t find_pair(std::string name) const;

  Options options;
  TicketKeys ticket_keys;
  Owned<SSL_CTX, SSL_CTX_free> shared{SSL_CTX_new(TLS_server_method())};
  Owned<EVP_CIPHER, EVP_CIPHER_free> ticket_cipher{
      EVP_CIPHER_fetch(nullptr, "AES-256-CBC", nullptr)};
  std::vector<LazyKeyPair> pairs;  // Every connection starts with the first.
  std::map<std::string, std::size_t> pair_by_name;
};

Result<> Context::State::add(const Secrets::Host& host) {
  if (pairs.empty()) {
    const auto pair = parse(host.credential);
    if (!pair) return fail(pair.error());
    if (SSL_CTX_use_cert_and_key(shared.get(), pair->leaf.get(), pair->key.get(),
                                 pair->issuers.get(), 1) != 1) {
      return refuse_certificate(host.credential);
    }
  }
  for (const std::string& name : host.names) pair_by_name[name] = pairs.size();
  pairs.emplace_back(host.credential);
  return {};
}

// The name itself, else the longest wildcard.
std::size_t Context::State::find_pair(std::string name) const {
  std::ranges::transform(name, name.begin(), to_lower);
  if (name.ends_with('.')) name.pop_back();
  auto found = pair_by_name.find(name);
  for (std::size_t dot = 0;
       found == pair_by_name.end() && (dot = name.find('.', dot + 1)) != std::string::npos;) {
    found = pair_by_name.find('*' + name.substr(dot));
  }
  return found == pair_by_name.end() ? 0 : found->second;
}

// The later callbacks cannot do this: the one for the certificate does not see the protocols.
int Context::State::meet_challenge(SSL* ssl, int* alert, void* /*argument*/) {
  if (hello_extension(ssl, TLSEXT_TYPE_application_layer_protocol_negotiation) != kChallengeOffer) {
    return SSL_CLIENT_HELLO_SUCCESS;
  }
  constexpr std::size_t kNameOffset = 5;  // After two lengths and a type (RFC 6066, section 3).
  std::string_view name = hello_extension(ssl, TLSEXT_TYPE_server_name);
  name.remove_prefix(std::min(name.size(), kNameOffset));
  const std::string key_authorization = of(ssl).options.find_challenge(name);
  if (key_authorization.empty()) return SSL_CLIENT_HELLO_SUCCESS;  // ALPN then refuses it.

  const Result<KeyPair> pair = make_challenge_certificate(std::string{name}, key_authorization);
  if (pair && present(ssl, *pair) && SSL_set_app_data(ssl, ssl) == 1) {
    return SSL_CLIENT_HELLO_SUCCESS;
  }
  *alert = SSL_AD_INTERNAL_ERROR;
  return SSL_CLIENT_HELLO_ERROR;
}

int Context::State::choose_certificate(SSL* ssl, void* /*argument*/) {
  if (is_challenge(ssl)) return 1;
  const State& state = of(ssl);
  const char* name = SSL_get_servername(ssl, TLSEXT_NAMETYPE_host_name);
  const std::size_t index = name != nullptr ? state.find_pair(name) : 0;
  if (index == 0) return 1;
  const Result<KeyPair>& pair = state.pairs[index].get();
  return pair && present(ssl, *pair) ? 1 : 0;
}

// RFC 7301, section 3.2: no protocol in common ends the handshake.
int Context::State::choose_protocol(SSL* ssl, const unsigned char** chosen,
                                    unsigned char* chosen_size, const unsigned char* offered,
                                    unsigned offered_size, void* /*argument*/) {
  std::string_view ours = of(ssl).options.http2 ? kProtocols : kHttp1Protocols;
  if (is_challenge(ssl)) ours = kChallengeOffer.substr(2);
  const int outcome =
      SSL_select_next_proto(const_cast<unsigned char**>(chosen), chosen_size,
                            reinterpret_cast<const unsigned char*>(ours.data()),
                            static_cast<unsigned>(ours.size()), offered, offered_size);
  return outcome == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_ALERT_FATAL;
}

int Context::State::key_ticket(SSL* ssl, unsigned char* name, unsigned char* iv,
                               EVP_CIPHER_CTX* cipher, EVP_MAC_CTX* mac, int sealing) {
  const State& state = of(ssl);
  const auto& [current, previous] = state.ticket_keys;
  const auto is_named = [name](const TicketKey& key) {
    return std::equal(key.name.begin(), key.name.end(), name);
  };
  if (sealing != 0) {
    std::ranges::copy(current.name, name);
    if (RAND_bytes(iv, EVP_CIPHER_get_iv_length(state.ticket_cipher.get())) != 1) {
      return kTicketError;
    }
  }
  const TicketKey& key = is_named(current) ? current : previous;
  if (!is_named(key)) return kTicketUnknown;

  const std::array digest{
      OSSL_PARAM_construct_utf8_string(OSSL_MAC_PARAM_DIGEST, const_cast<char*>("SHA256"), 0),
      OSSL_PARAM_construct_end()};
  if (EVP_MAC_init(mac, key.mac_key.data(), key.mac_key.size(), digest.data()) != 1 ||
      EVP_CipherInit_ex2(cipher, state.ticket_cipher.get(), key.cipher_key.data(), iv, sealing,
                         nullptr) != 1) {
    return kTicketError;
  }
  // A TLS 1.3 client uses each ticket once.
  const bool is_spent = &key == &previous || SSL_version(ssl) == TLS1_3_VERSION;
  return sealing == 0 && is_spent ? kTicketGoodButRenew : kTicketGood;
}

void SslDeleter::operator()(ssl_st* ssl) const { SSL_free(ssl); }

Result<std::shared_ptr<const Context>> Context::create(const Secrets& secrets, Options options) {
  auto state = std::make_unique<State>();
  state->options = std::move(options);
  state->ticket_keys = secrets.ticket_keys;
  SSL_CTX* shared = state->shared.get();
  if (shared == nullptr || !state->ticket_cipher || !set_policy(shared)) {
    return fail("cannot set up TLS: {}", take_error());
  }
  for (const Secrets::Host& host : secrets.hosts) {
    if (auto added = state->add(host); !added) return fail(added.error());
  }
  SSL_CTX_set_app_data(shared, state.get());
  if (state->pairs.size() > 1) SSL_CTX_set_cert_cb(shared, State::choose_certificate, nullptr);
  if (state->options.find_challenge)
    SSL_CTX_set_client_hello_cb(shared, State::meet_challenge, nullptr);
  SSL_CTX_set_alpn_select_cb(shared, State::choose_protocol, nullptr);
  SSL_CTX_set_tlsext_ticket_key_evp_cb(shared, State::key_ticket);
  return std::make_shared<const Context>(std::move(state));
}

Context::Context(std::unique_ptr<State> state) : state_{std::move(state)} {}
Context::~Context() = default;

SslPointer Context::new_connection() const {
  SslPointer ssl{SSL_new(state_->shared.get())};
  if (ssl) SSL_set_accept_state(ssl.get());
  return ssl;
}

bool Context::offloads() const { return state_->options.offloads; }

}  // namespace velocity::tls
