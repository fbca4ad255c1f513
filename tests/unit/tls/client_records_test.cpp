#include "tls/client_records.h"

#include <gtest/gtest.h>
#include <openssl/ssl.h>

#include <random>

#include "tls/pointers.h"
#include "tls/self_signed.h"

namespace velocity::tls {
namespace {

// OpenSSL is the server. Bytes cross in pieces of a seeded size, and often not at all.
class KeptTls : public testing::TestWithParam<const char*>, protected Transport {
 protected:
  void SetUp() override {
    const bool is_tls13 = std::string_view{GetParam()}.starts_with("TLS_");
    const KeyPair pair = parse(make_self_signed({}).value()).value();
    ASSERT_EQ(SSL_use_cert_and_key(server_.get(), pair.leaf.get(), pair.key.get(), nullptr, 1), 1);
    SSL_set_max_proto_version(client_.get(), is_tls13 ? TLS1_3_VERSION : TLS1_2_VERSION);
    ASSERT_EQ((is_tls13 ? SSL_set_ciphersuites : SSL_set_cipher_list)(client_.get(), GetParam()),
              1);
    BIO* near = nullptr;
    BIO* far = nullptr;
    BIO_new_bio_pair(&near, 1 << 20, &far, 1 << 20);
    SSL_set_bio(client_.get(), near, near);
    SSL_set_bio(server_.get(), far, far);
    follow_client(*client_);
    while (SSL_is_init_finished(server_.get()) == 0) {
      SSL_connect(client_.get());
      const int accepted = SSL_accept(server_.get());
      ASSERT_TRUE(accepted == 1 || SSL_get_error(server_.get(), accepted) == SSL_ERROR_WANT_READ);
    }
    ASSERT_EQ(SSL_connect(client_.get()), 1);
  }

  void take_over() { records_.emplace(take_client_keys(*client_).value()); }

  ssize_t receive(std::span<char> room) override {
    const int got = BIO_read(SSL_get_rbio(client_.get()), room.data(), piece_of(room.size()));
    if (got > 0 && corrupts_) room[got - 1] ^= 1;
    errno = EAGAIN;
    return got > 0 ? got : -1;
  }
  ssize_t send(std::string_view bytes) override {
    const int sent = BIO_write(SSL_get_wbio(client_.get()), bytes.data(), piece_of(bytes.size()));
    errno = EAGAIN;
    return sent > 0 ? sent : -1;
  }
  int piece_of(std::size_t size) {
    return static_cast<int>(corrupts_ ? size : chance_() % 3 == 0 ? 0 : chance_() % size + 1);
  }

  std::string read_at_client(std::size_t size) {
    std::string text(size, '\0');
    for (std::span<char> room{text}; !room.empty() && !records_->has_ended();) {
      room = room.subspan(std::max<ssize_t>(records_->read(*this, room), 0));
    }
    return text;
  }
  std::string read_at_server(std::size_t size) {
    std::string text(size, '\0');
    std::size_t got = 0;
    for (std::size_t at = 0; SSL_read_ex(server_.get(), &text[at], size - at, &got) == 1;)
      at += got;
    return text;
  }

  void expect_echo(std::size_t size) {
    std::string text(size, '\0');
    for (char& byte : text) byte = static_cast<char>(chance_() % 4);  // Zeros look like padding.
    for (std::string_view rest = text; !rest.empty() && !records_->has_ended();) {
      rest.remove_prefix(std::max<ssize_t>(records_->write(*this, rest), 0));
    }
    EXPECT_EQ(read_at_server(size), text);
    SSL_write(server_.get(), text.data(), static_cast<int>(size));
    EXPECT_EQ(read_at_client(size), text);
    EXPECT_TRUE(records_->is_at_rest());
  }

  Owned<SSL_CTX, SSL_CTX_free> client_context_{SSL_CTX_new(TLS_client_method())};
  Owned<SSL_CTX, SSL_CTX_free> server_context_{SSL_CTX_new(TLS_server_method())};
  Owned<SSL, SSL_free> client_{SSL_new(client_context_.get())};
  Owned<SSL, SSL_free> server_{SSL_new(server_context_.get())};
  std::optional<ClientRecords> records_;
  std::mt19937 chance_{1};
  bool corrupts_ = false;
};

TEST_P(KeptTls, CarriesOnStraightAfterTheHandshake) {
  take_over();
  for (const std::size_t size : {1, 100, 16383, 16384, 16385, 100000}) expect_echo(size);
}

TEST_P(KeptTls, CarriesOnAfterOpenSslsOwnRecords) {
  std::array<char, 3> text{};
  for (int round = 0; round < 3; ++round) {
    SSL_write(client_.get(), "abc", 3);
    ASSERT_EQ(read_at_server(3), "abc");
    SSL_write(server_.get(), "def", 3);
    ASSERT_EQ(SSL_read(client_.get(), text.data(), 3), 3);
  }
  take_over();
  SSL_shutdown(client_.get());  // Which must send nothing.
  expect_echo(100);
}

TEST_P(KeptTls, TakesNoKeysWhileOpenSslHoldsText) {
  SSL_write(server_.get(), "ab", 2);
  char first = 0;
  ASSERT_EQ(SSL_read(client_.get(), &first, 1), 1);
  EXPECT_FALSE(take_client_keys(*client_));
}

TEST_P(KeptTls, FollowsTheServersKeyUpdatesAndPadding) {
  take_over();
  if (!records_->is_tls13()) return expect_echo(1);
  SSL_set_block_padding(server_.get(), 512);
  for (const int wish : {SSL_KEY_UPDATE_NOT_REQUESTED, SSL_KEY_UPDATE_REQUESTED}) {
    ASSERT_EQ(SSL_key_update(server_.get(), wish), 1);
    expect_echo(100);
    expect_echo(20000);
  }
}

TEST_P(KeptTls, FailsForGoodAtAChangedRecord) {
  take_over();
  expect_echo(1);
  corrupts_ = true;
  SSL_write(server_.get(), "abc", 3);
  std::array<char, 100> room{};
  EXPECT_EQ(records_->read(*this, room), -1);
  EXPECT_EQ(errno, EPROTO);
  EXPECT_EQ(records_->write(*this, "abc"), -1);
}

TEST_P(KeptTls, EndsAtCloseNotify) {
  take_over();
  SSL_shutdown(server_.get());
  read_at_client(1);
  std::array<char, 1> room{};
  EXPECT_EQ(records_->read(*this, room), 0);
}

INSTANTIATE_TEST_SUITE_P(Suites, KeptTls,
                         testing::Values("TLS_AES_128_GCM_SHA256", "TLS_AES_256_GCM_SHA384",
                                         "TLS_CHACHA20_POLY1305_SHA256",
                                         "ECDHE-ECDSA-AES128-GCM-SHA256",
                                         "ECDHE-ECDSA-AES256-GCM-SHA384",
                                         "ECDHE-ECDSA-CHACHA20-POLY1305"));

}  // namespace
}  // namespace velocity::tls
