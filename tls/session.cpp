#include "tls/session.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

namespace velocity::tls {
namespace {

// A client can provoke warnings without ever reading them.
constexpr std::size_t kUnsentAnswersBytesMax = 64 * kKiB;

std::string_view agreed_protocol(const SSL& ssl) {
  const unsigned char* name = nullptr;
  unsigned size = 0;
  SSL_get0_alpn_selected(&ssl, &name, &size);
  return {reinterpret_cast<const char*>(name), size};
}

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
    session.tracker_->on_received(*taken);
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
    of(SSL_get_rbio(ssl)).tracker_->on_key_log(line);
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
    } else if (is_sent != 0 && type == SSL3_RT_ALERT && !session.writes_) {
      session.alert_ = Alert{bytes[0], bytes[1]};
    }
  }
};

Session::Session(std::shared_ptr<const Context> context)
    : context_{std::move(context)},
      ssl_{context_->new_connection()},
      tracker_{std::make_unique<KeyTracker>()} {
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
  SSL_set_msg_callback(ssl_.get(), Hooks::on_message);
}

Read Session::read(std::string_view& input, RecordBuffer& buffer) {
  if (records_) return read_without_openssl(input, buffer);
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
    if (result == 1 && agreed_protocol(*ssl_) == kChallengeProtocol) {
      // The handshake was all that the authority wanted, and no request may follow it.
      established_ = true;
      input_ = nullptr;
      return {Read::Kind::kEnd};
    }
    if (result == 1) on_established();
  }
  if (established_ && ssl_) result = SSL_read(ssl_.get(), buffer.data(), kRecordBytes);
  input_ = nullptr;
  if (records_) return read_without_openssl(input, buffer);
  if (result <= 0) return explain(result, input.empty());
  return {Read::Kind::kData, {buffer.data(), static_cast<std::size_t>(result)}};
}

void Session::on_established() {
  established_ = true;
  agreed_on_http2_ = agreed_protocol(*ssl_) == "h2";
  may_change_keys_ = SSL_version(ssl_.get()) == TLS1_3_VERSION;
  leave_openssl();
}

// Where that is possible. OpenSSL has sent its ticket, and read nothing beyond the handshake.
void Session::leave_openssl() {
  const auto cipher_for = [this](Direction direction) {
    const std::optional<TrafficSecret> secret = tracker_->tls13_secret(*ssl_, direction);
    return secret ? RecordCipher::make(*secret, direction) : std::nullopt;
  };
  std::optional<RecordCipher> receiver = cipher_for(Direction::kReceive);
  std::optional<RecordCipher> sender = cipher_for(Direction::kSend);
  if (!receiver || !sender) return ERR_clear_error();
  records_.emplace(std::move(*receiver), std::move(*sender));
  ssl_.reset();
  tracker_.reset();
  context_.reset();
}

Read Session::read_without_openssl(std::string_view& input, RecordBuffer& buffer) {
  const Read read = records_->read(input, buffer);
  if (const std::optional<Alert> alert = records_->take_alert()) {
    if (writes_) {
      records_->write_alert(*alert, output_);
    } else {
      alert_ = alert;
    }
  }
  return read;
}

// SSL_want_read() would not do: it also holds after a bad record has ended the handshake. And a
// session that leaves input untaken cannot be waiting for more, whatever OpenSSL says.
Read Session::explain(int result, bool took_all_input) {
  const int reason = SSL_get_error(ssl_.get(), result);
  if (reason == SSL_ERROR_WANT_READ && took_all_input) return {Read::Kind::kNeedMore};
  ERR_clear_error();
  const bool ended = established_ && reason == SSL_ERROR_ZERO_RETURN;
  return {ended ? Read::Kind::kEnd : Read::Kind::kFailure};
}

bool Session::write(std::string_view plaintext) {
  if (plaintext.empty()) return true;
  if (records_) return writes_ && records_->write(plaintext, output_);
  std::size_t written = 0;
  if (SSL_write_ex(ssl_.get(), plaintext.data(), plaintext.size(), &written) == 1) return true;
  ERR_clear_error();
  return false;
}

void Session::write_close_notify() {
  if (!writes_) return;
  if (records_) return records_->write_alert(kCloseNotify, output_);
  if (SSL_shutdown(ssl_.get()) < 0) ERR_clear_error();
}

// A TLS 1.3 client may change its key at any time, and the kernel could not follow.
std::optional<TrafficKeys> Session::keys(Direction direction) const {
  if (!established_) return std::nullopt;
  if (records_) return direction == Direction::kSend ? records_->sending_keys() : std::nullopt;
  std::optional<TrafficKeys> keys = tracker_->tls12_keys(*ssl_, direction);
  if (!keys) ERR_clear_error();
  return keys;
}

}  // namespace velocity::tls
