#include "tls/session.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

namespace velocity::tls {
namespace {

// A client can provoke warnings without ever reading them.
constexpr std::size_t kUnsentAnswersBytesMax = 64 * kKiB;

}  // namespace

// A BIO of our own reads from the receive buffer and appends to the output, which saves the copy
// each way that OpenSSL's memory BIOs make, and the buffers that they keep.
struct Session::Hooks {
  static Session& of(BIO* bio) { return *static_cast<Session*>(BIO_get_data(bio)); }

  static int read(BIO* bio, char* into, std::size_t room, std::size_t* taken) {
    Session& session = of(bio);
    BIO_clear_retry_flags(bio);
    if (session.input_ == nullptr || session.input_->empty()) {
      BIO_set_retry_read(bio);
      return 0;
    }
    *taken = session.input_->copy(into, room);
    session.input_->remove_prefix(*taken);
    if (session.tracker_) session.tracker_->on_received(*taken);
    return 1;
  }

  // A record made after the kernel has the key would repeat a nonce, and must never leave.
  static int write(BIO* bio, const char* bytes, std::size_t size, std::size_t* written) {
    if (Session& session = of(bio); session.writes_) session.output_.append(bytes, size);
    *written = size;
    return 1;
  }

  static long control(BIO* /*bio*/, int command, long /*number*/, void* /*pointer*/) {
    return command == BIO_CTRL_FLUSH ? 1 : 0;
  }

  static const BIO_METHOD* method() {
    static const BIO_METHOD* const made = [] {
      BIO_METHOD* method = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "session");
      BIO_meth_set_read_ex(method, read);
      BIO_meth_set_write_ex(method, write);
      BIO_meth_set_ctrl(method, control);
      return method;
    }();
    return made;
  }

  static void on_key_log(const SSL* ssl, const char* line) {
    if (const auto& tracker = of(SSL_get_rbio(ssl)).tracker_) tracker->on_key_log(line);
  }

  static void on_message(int is_sent, int /*version*/, int type, const void* message,
                         std::size_t size, SSL* ssl, void* /*argument*/) {
    Session& session = of(SSL_get_rbio(ssl));
    const std::span bytes{static_cast<const unsigned char*>(message), size};
    if (type == SSL3_RT_HEADER && size == SSL3_RT_HEADER_LENGTH) {
      session.tracker_->on_record(is_sent != 0 ? Direction::kSend : Direction::kReceive, bytes);
    } else if (is_sent != 0 && type == SSL3_RT_HANDSHAKE) {
      // This hook belongs to the certificate's context, which is known only once SNI has chosen.
      SSL_CTX_set_keylog_callback(SSL_get_SSL_CTX(ssl), on_key_log);
      if (bytes[0] == SSL3_MT_KEY_UPDATE) session.tracker_->on_key_update_sent();
    } else if (is_sent != 0 && type == SSL3_RT_ALERT && !session.writes_) {
      session.alert_ = Alert{bytes[0], bytes[1]};
    }
  }
};

Session::Session(std::shared_ptr<const Context> context)
    : context_{std::move(context)}, ssl_{context_->new_connection()} {
  BIO* bio = ssl_ ? BIO_new(Hooks::method()) : nullptr;
  if (bio == nullptr) {
    ssl_.reset();
    return;
  }
  BIO_set_data(bio, this);
  BIO_set_init(bio, 1);
  SSL_set_bio(ssl_.get(), bio, bio);
  SSL_set_accept_state(ssl_.get());
  SSL_set_mode(ssl_.get(), SSL_MODE_RELEASE_BUFFERS);
  SSL_clear_mode(ssl_.get(), SSL_MODE_ENABLE_PARTIAL_WRITE);
  SSL_set_read_ahead(ssl_.get(), 0);
  SSL_set_options(ssl_.get(), SSL_OP_NO_RENEGOTIATION);
  if (context_->offloads()) {
    tracker_ = std::make_unique<KeyTracker>();
    SSL_set_msg_callback(ssl_.get(), Hooks::on_message);
  }
}

Session::Read Session::read(std::string_view& input, RecordBuffer& buffer) {
  if (!ssl_ || (established_ && output_.size() > kUnsentAnswersBytesMax)) {
    return {Read::Kind::kFailure};
  }
  // Without read-ahead, and with room for a whole record, OpenSSL holds nothing back.
  if (input.empty()) return {Read::Kind::kNeedMore};

  ERR_clear_error();  // SSL_get_error() goes by the queue.
  input_ = &input;
  int result = 1;
  if (!established_) {
    result = SSL_do_handshake(ssl_.get());
    established_ = result == 1;
  }
  if (established_) result = SSL_read(ssl_.get(), buffer.data(), kRecordBytes);
  input_ = nullptr;
  if (result <= 0) return explain(result, input.empty());
  return {Read::Kind::kData, {buffer.data(), static_cast<std::size_t>(result)}};
}

// SSL_want_read() would not do: it also holds after a bad record has ended the handshake. And a
// session that leaves input untaken cannot be waiting for more, whatever OpenSSL says.
Session::Read Session::explain(int result, bool took_all_input) {
  const int reason = SSL_get_error(ssl_.get(), result);
  if (reason == SSL_ERROR_WANT_READ && took_all_input) return {Read::Kind::kNeedMore};
  ERR_clear_error();
  const bool ended = established_ && reason == SSL_ERROR_ZERO_RETURN;
  return {ended ? Read::Kind::kEnd : Read::Kind::kFailure};
}

bool Session::write(std::string_view plaintext) {
  std::size_t written = 0;
  if (plaintext.empty() ||
      SSL_write_ex(ssl_.get(), plaintext.data(), plaintext.size(), &written) == 1) {
    return true;
  }
  ERR_clear_error();
  return false;
}

void Session::write_close_notify() {
  if (SSL_shutdown(ssl_.get()) < 0) ERR_clear_error();
}

bool Session::agreed_on_http2() const {
  if (!established_) return false;
  const unsigned char* name = nullptr;
  unsigned size = 0;
  SSL_get0_alpn_selected(ssl_.get(), &name, &size);
  return std::string_view{reinterpret_cast<const char*>(name), size} == "h2";
}

bool Session::may_change_keys() const { return SSL_version(ssl_.get()) == TLS1_3_VERSION; }

std::optional<TrafficKeys> Session::keys(Direction direction) const {
  if (!tracker_ || !established_) return std::nullopt;
  std::optional<TrafficKeys> keys = tracker_->keys(*ssl_, direction);
  if (!keys) ERR_clear_error();
  return keys;
}

}  // namespace velocity::tls
