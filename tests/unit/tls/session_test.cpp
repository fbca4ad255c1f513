#include "tls/session.h"

#include <gtest/gtest.h>
#include <openssl/ssl.h>

#include "tls/pointers.h"
#include "tls/secrets.h"
#include "tls/self_signed.h"

namespace velocity::tls {
namespace {

// A TLS 1.3 client that has the server's flight, and has not yet sent its Finished.
class TlsSession : public testing::Test {
 protected:
  TlsSession() {
    SSL_set_bio(client_.get(), BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
    SSL_connect(client_.get());
    deliver();
    const std::string flight = std::exchange(server_.output(), {});
    BIO_write(SSL_get_rbio(client_.get()), flight.data(), static_cast<int>(flight.size()));
    EXPECT_EQ(SSL_connect(client_.get()), 1);
  }

  void ask_for_key_update() {
    EXPECT_EQ(SSL_key_update(client_.get(), SSL_KEY_UPDATE_REQUESTED), 1);
    EXPECT_EQ(SSL_do_handshake(client_.get()), 1);
  }

  void deliver() {
    Session::RecordBuffer sent;
    Session::RecordBuffer plaintext;
    const int count = BIO_read(SSL_get_wbio(client_.get()), sent.data(), Session::kRecordBytes);
    for (std::string_view input{sent.data(), static_cast<std::size_t>(count)}; !input.empty();) {
      ASSERT_EQ(server_.read(input, plaintext).kind, Session::Read::Kind::kNeedMore);
    }
  }

  Session& server() { return server_; }

 private:
  Session server_{
      Context::create({{{{}, make_self_signed({}).value()}}, {}}, {.offloads = true}).value()};
  Owned<SSL_CTX, SSL_CTX_free> shared_{SSL_CTX_new(TLS_client_method())};
  SslPointer client_{SSL_new(shared_.get())};
};

TEST_F(TlsSession, OffersTheKernelItsKeyAfterAHandshake) {
  deliver();
  EXPECT_TRUE(server().keys(Direction::kSend));
}

// OpenSSL answers the first request as it meets the second.
TEST_F(TlsSession, OffersNoKeyThatOpenSslHasReplaced) {
  ask_for_key_update();
  ask_for_key_update();
  deliver();
  ASSERT_TRUE(server().established());
  EXPECT_FALSE(server().keys(Direction::kSend));
}

}  // namespace
}  // namespace velocity::tls
