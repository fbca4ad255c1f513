#include "tls/context.h"

#include <gtest/gtest.h>
#include <openssl/ssl.h>

#include "tls/pointers.h"
#include "tls/secrets.h"
#include "tls/self_signed.h"

namespace velocity::tls {
namespace {

// A client that keeps its last ticket.
struct ReturningClient {
  bool resumes_with(const TicketKeys& keys) {
    const auto context = Context::create({{{{}, credential}}, keys}, {}).value();
    const SslPointer server = context->new_connection();
    const SslPointer client{SSL_new(shared.get())};
    BIO* server_end = nullptr;
    BIO* client_end = nullptr;
    BIO_new_bio_pair(&server_end, 0, &client_end, 0);
    SSL_set_bio(server.get(), server_end, server_end);
    SSL_set_bio(client.get(), client_end, client_end);
    SSL_set_max_proto_version(client.get(), version);
    SSL_set_session(client.get(), session.get());
    SSL_set_connect_state(client.get());
    for (int flight = 0; flight < 3; ++flight) {
      char byte = 0;
      SSL_read(client.get(), &byte, 1);
      SSL_read(server.get(), &byte, 1);
    }
    EXPECT_TRUE(SSL_is_init_finished(client.get()));
    SSL_shutdown(client.get());  // Or OpenSSL discards the session.
    session.reset(SSL_get1_session(client.get()));
    return SSL_session_reused(client.get()) == 1;
  }

  int version;
  Credential credential = make_self_signed({}).value();
  Owned<SSL_CTX, SSL_CTX_free> shared{SSL_CTX_new(TLS_client_method())};
  Owned<SSL_SESSION, SSL_SESSION_free> session;
};

TEST(TlsContext, ATicketOutlastsOneRotationAndIsThenRenewed) {
  std::array<TicketKey, 6> keys{};
  for (TicketKey& key : keys) key = TicketKey::generate().value();
  for (const int version : {TLS1_2_VERSION, TLS1_3_VERSION}) {
    ReturningClient client{version};
    EXPECT_FALSE(client.resumes_with({keys[1], keys[0]}));
    EXPECT_TRUE(client.resumes_with({keys[2], keys[1]}));
    EXPECT_TRUE(client.resumes_with({keys[3], keys[2]}));
    EXPECT_FALSE(client.resumes_with({keys[5], keys[4]}));
  }
}

}  // namespace
}  // namespace velocity::tls
