#include "tls/session.h"

#include <gtest/gtest.h>
#include <openssl/ssl.h>

#include "tls/pointers.h"
#include "tls/secrets.h"
#include "tls/self_signed.h"

namespace velocity::tls {
namespace {

// OpenSSL as a TLS 1.3 client that has the server's flight, and has not yet sent its Finished.
class TlsSession : public testing::TestWithParam<const char*> {
 protected:
  TlsSession() {
    SSL_set_bio(client(), BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
    SSL_set_ciphersuites(client(), GetParam());
    SSL_connect(client());
    deliver();
    take_server_output();
    EXPECT_EQ(SSL_connect(client()), 1);
  }

  void send(std::string_view text) {
    EXPECT_EQ(SSL_write(client(), text.data(), static_cast<int>(text.size())), text.size());
  }

  void ask_for_key_update() {
    EXPECT_EQ(SSL_key_update(client(), SSL_KEY_UPDATE_REQUESTED), 1);
    EXPECT_EQ(SSL_do_handshake(client()), 1);
  }

  std::string take_client_output() {
    std::string sent(BIO_ctrl_pending(SSL_get_wbio(client())), '\0');
    BIO_read(SSL_get_wbio(client()), sent.data(), static_cast<int>(sent.size()));
    return sent;
  }

  // Returns what the server has read.
  std::string deliver(std::size_t piece_bytes = kMiB) {
    const std::string sent = take_client_output();
    std::string plaintext;
    for (std::size_t at = 0; at < sent.size(); at += piece_bytes) {
      for (auto input = std::string_view{sent}.substr(at, piece_bytes); !input.empty();) {
        const Read read = server_.read(input, buffer_);
        if (read.kind != Read::Kind::kData && read.kind != Read::Kind::kNeedMore) return "an end";
        plaintext += read.bytes;
      }
    }
    return plaintext;
  }

  // Returns what the client has read.
  std::string receive() {
    take_server_output();
    std::string plaintext;
    for (int got = 0; (got = SSL_read(client(), buffer_.data(), kRecordBytes)) > 0;) {
      plaintext.append(buffer_.data(), got);
    }
    return plaintext;
  }

  Read::Kind read(std::string_view input) { return server_.read(input, buffer_).kind; }
  Session& server() { return server_; }
  SSL* client() { return client_.get(); }

 private:
  void take_server_output() {
    const std::string bytes = std::exchange(server_.output(), {});
    BIO_write(SSL_get_rbio(client()), bytes.data(), static_cast<int>(bytes.size()));
  }

  Session server_{
      Context::create({{{{}, make_self_signed({}).value()}}, {}}, {.offloads = true}).value()};
  Owned<SSL_CTX, SSL_CTX_free> shared_{SSL_CTX_new(TLS_client_method())};
  SslPointer client_{SSL_new(shared_.get())};
  RecordBuffer buffer_{};
};

INSTANTIATE_TEST_SUITE_P(EachCipher, TlsSession,
                         testing::Values("TLS_AES_128_GCM_SHA256", "TLS_AES_256_GCM_SHA384",
                                         "TLS_CHACHA20_POLY1305_SHA256"));

TEST_P(TlsSession, CarriesAnySizeBothWaysHoweverItIsSplit) {
  for (const std::size_t size : {std::size_t{1}, kRecordBytes, kRecordBytes + 1}) {
    for (const std::size_t piece_bytes : {1, 7, 4096, 100'000}) {
      const std::string text = "a" + std::string(size - 1, '\0');
      send(text);
      EXPECT_EQ(deliver(piece_bytes), text);
      EXPECT_TRUE(server().write(text));
      EXPECT_EQ(receive(), text);
    }
  }
}

TEST_P(TlsSession, DropsPadding) {
  SSL_set_block_padding(client(), 512);
  send("padded");
  EXPECT_EQ(deliver(), "padded");
}

TEST_P(TlsSession, AnswersKeyUpdatesOnceBeforeItsNextData) {
  ask_for_key_update();
  ask_for_key_update();
  send("question");
  EXPECT_EQ(deliver(), "question");
  const Secret before = server().keys(Direction::kSend).value().key;

  EXPECT_TRUE(server().write("answer"));
  EXPECT_EQ(receive(), "answer");
  const TrafficKeys after = server().keys(Direction::kSend).value();
  EXPECT_NE(after.key.bytes, before.bytes);
  EXPECT_EQ(after.next_record, 1U);
}

TEST_P(TlsSession, OffersTheKernelOnlyItsSendingKeyAndCountsTheTicket) {
  deliver();
  EXPECT_EQ(server().keys(Direction::kSend).value().next_record, 1U);
  EXPECT_FALSE(server().keys(Direction::kReceive));
}

TEST_P(TlsSession, EndsInOrder) {
  deliver();
  SSL_shutdown(client());
  EXPECT_EQ(read(take_client_output()), Read::Kind::kEnd);
  EXPECT_TRUE(server().write("last"));
  server().write_close_notify();
  EXPECT_FALSE(server().write("too late"));
  EXPECT_EQ(receive(), "last");
  EXPECT_NE(SSL_get_shutdown(client()) & SSL_RECEIVED_SHUTDOWN, 0);
}

TEST_P(TlsSession, WritesNothingOnceTheKernelHasItsKey) {
  deliver();
  receive();
  server().stop_writing();
  send("spoilt");
  std::string record = take_client_output();
  record.back() ^= 1;

  EXPECT_EQ(read(record), Read::Kind::kFailure);
  EXPECT_EQ(server().take_alert(), (Alert{SSL3_AL_FATAL, SSL_AD_BAD_RECORD_MAC}));
  EXPECT_FALSE(server().write("data"));
  server().write_close_notify();
  EXPECT_EQ(server().output(), "");
}

}  // namespace
}  // namespace velocity::tls
