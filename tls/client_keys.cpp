#include "tls/client_keys.h"

#include <openssl/ssl.h>

#include <memory>
#include <tuple>

namespace velocity::tls {
namespace {

// It belongs to the SSL object.
struct FollowedClient {
  struct Half {
    Secret secret;
    std::uint64_t records = 0;  // Under the present key.
    bool has_finished = false;
  };

  Half send;
  Half receive;
  bool has_changed_keys = false;

  static int index() {
    static const int index = SSL_get_ex_new_index(
        0, nullptr, nullptr, nullptr, [](void*, void* own, CRYPTO_EX_DATA*, int, long, void*) {
          delete static_cast<FollowedClient*>(own);
        });
    return index;
  }
  static FollowedClient* of(const SSL* ssl) {
    return static_cast<FollowedClient*>(SSL_get_ex_data(ssl, index()));
  }

  static void on_key_log(const SSL* ssl, const char* text) {
    FollowedClient* self = of(ssl);
    if (self == nullptr) return;
    const std::string_view line = text;
    if (line.starts_with("CLIENT_TRAFFIC_SECRET_0 ")) self->send.secret.assign_from_key_log(line);
    if (line.starts_with("SERVER_TRAFFIC_SECRET_0 "))
      self->receive.secret.assign_from_key_log(line);
  }

  // OpenSSL shows a record's header before the messages in it.
  static void on_message(int is_sent, int, int type, const void* bytes, std::size_t size, SSL* ssl,
                         void*) {
    FollowedClient& self = *of(ssl);
    Half& half = is_sent != 0 ? self.send : self.receive;
    if (type == SSL3_RT_HEADER) ++half.records;
    if (type != SSL3_RT_HANDSHAKE || size == 0) return;
    const unsigned char message = *static_cast<const unsigned char*>(bytes);
    if (message == SSL3_MT_KEY_UPDATE || (message == SSL3_MT_FINISHED && half.has_finished)) {
      self.has_changed_keys = true;
    } else if (message == SSL3_MT_FINISHED) {
      half.has_finished = true;
      // It is the last record under the handshake's key in TLS 1.3, and before that the first
      // under the application's.
      half.records = SSL_version(ssl) == TLS1_3_VERSION ? 0 : 1;
    }
  }
};

std::optional<ClientKeys::Half> derive_half(const SSL& ssl, Direction direction,
                                            const FollowedClient::Half& followed) {
  const std::optional<Cipher> cipher = cipher_to_take_over(ssl);
  if (!cipher) return std::nullopt;
  const TrafficSecret secret{*cipher, followed.secret, followed.records};
  const auto keys = followed.secret.size > 0 ? secret.derive_keys()
                                             : derive_tls12_keys(ssl, direction, followed.records);
  if (!keys) return std::nullopt;
  return ClientKeys::Half{*keys, secret};
}

}  // namespace

bool ClientKeys::Half::update() {
  const auto next = secret.update() ? secret.derive_keys() : std::nullopt;
  if (next) keys = *next;
  return next.has_value();
}

void follow_client(SSL& ssl) {
  if (FollowedClient::of(&ssl) != nullptr) return;
  auto followed = std::make_unique<FollowedClient>();
  if (SSL_set_ex_data(&ssl, FollowedClient::index(), followed.get()) != 1) return;
  std::ignore = followed.release();
  SSL_set_msg_callback(&ssl, FollowedClient::on_message);
  SSL_CTX_set_keylog_callback(SSL_get_SSL_CTX(&ssl), FollowedClient::on_key_log);
}

std::optional<ClientKeys> take_client_keys(SSL& ssl) {
  const FollowedClient* followed = FollowedClient::of(&ssl);
  if (followed == nullptr || followed->has_changed_keys) return std::nullopt;
  const bool is_at_rest = SSL_is_init_finished(&ssl) == 1 && SSL_get_shutdown(&ssl) == 0 &&
                          SSL_has_pending(&ssl) == 0 && !SSL_want_write(&ssl);
  const bool is_in_kernel =
      BIO_get_ktls_send(SSL_get_wbio(&ssl)) || BIO_get_ktls_recv(SSL_get_rbio(&ssl));
  if (!is_at_rest || is_in_kernel) return std::nullopt;

  const auto send = derive_half(ssl, Direction::kSend, followed->send);
  const auto receive = derive_half(ssl, Direction::kReceive, followed->receive);
  if (!send || !receive) return std::nullopt;
  SSL_set_quiet_shutdown(&ssl, 1);
  return ClientKeys{SSL_get_current_cipher(&ssl), *send, *receive};
}

}  // namespace velocity::tls
