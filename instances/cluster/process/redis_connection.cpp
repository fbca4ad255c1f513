#include "instances/cluster/process/redis_connection.h"

#include <hiredis/hiredis.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <array>
#include <span>

#include "core/system/poll.h"
#include "core/system/socket_address.h"
#include "tls/errors.h"

namespace velocity::cluster {
namespace {

// Far above the largest envelope.
constexpr std::size_t kReplyBytesMax = 4 * kMiB;

Result<Fd> connect_to_address(const SocketAddress& address, Time deadline) {
  Fd socket{::socket(address.storage.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
  if (!socket ||
      (::connect(socket.borrow(), address.data(), address.size) != 0 && errno != EINPROGRESS)) {
    return fail_errno("cannot connect");
  }
  int error = ETIMEDOUT;
  if (socklen_t bytes = sizeof error; wait_until_writable(socket.borrow(), deadline))
    ::getsockopt(socket.borrow(), SOL_SOCKET, SO_ERROR, &error, &bytes);
  errno = error;
  if (error != 0) return fail_errno("cannot connect");
  const int on = 1;
  ::setsockopt(socket.borrow(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  return socket;
}

// The name is looked up each time, since a failover may have moved it.
Result<Fd> connect_to_host(const RedisUrl& url, Duration patience) {
  const auto addresses = SocketAddress::look_up(url.host, url.port);
  if (!addresses) return fail("cannot look up {}: {}", url.host, addresses.error().message);

  for (auto each = addresses->begin();;) {
    Result<Fd> socket = connect_to_address(*each, Clock::now() + patience);
    if (socket || ++each == addresses->end()) return socket;
  }
}

// Only the error's code is shown, since the rest may quote the command, and so the password.
tl::unexpected<Error> explain_refusal(std::string_view error) {
  const std::string_view code = error.substr(
      0, std::min<std::size_t>(error.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ"), 16));
  if (code == "WRONGPASS") return fail("Redis says that the user or the password is wrong");
  if (code == "NOAUTH") return fail("Redis wants a password, and the URL has none");
  if (code == "NOPERM")
    return fail("Redis does not let this user publish and subscribe on the channels velocity:*");
  if (code == "DENIED") return fail("Redis is in protected mode, and takes only local clients");
  if (error.find("without any password configured") != std::string_view::npos)
    return fail("the URL has a password, and Redis wants none");
  if (error.find("max number of clients") != std::string_view::npos)
    return fail("Redis has too many clients");
  return fail("Redis has answered with the error {}", code);
}

// After a call on the stream that has failed for good.
tl::unexpected<Error> explain_break() {
  if (::ERR_peek_error() != 0 && !ERR_SYSTEM_ERROR(::ERR_peek_error()))
    return fail("TLS has failed: {}", tls::take_error());
  if (errno == 0) return fail("Redis has closed the connection");
  return fail_errno("the connection has failed");
}

void clear_errors() {
  ::ERR_clear_error();
  errno = 0;
}

}  // namespace

Result<TlsClient> make_tls_client(const std::string& roots) {
  TlsClient client{::SSL_CTX_new(::TLS_client_method()), ::SSL_CTX_free};
  if (!client) return fail("cannot set up TLS: {}", tls::take_error());
  SSL_CTX_set_min_proto_version(client.get(), TLS1_2_VERSION);
  SSL_CTX_set_mode(client.get(),
                   SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
  // A reply says where it ends.
  ::SSL_CTX_set_options(client.get(), SSL_OP_IGNORE_UNEXPECTED_EOF);
  ::SSL_CTX_set_verify(client.get(), SSL_VERIFY_PEER, nullptr);
  if (roots.empty()) {
    ::SSL_CTX_set_default_verify_paths(client.get());
    return client;
  }

  X509_STORE* store = ::SSL_CTX_get_cert_store(client.get());
  ::X509_STORE_set_flags(store, X509_V_FLAG_PARTIAL_CHAIN);
  const std::unique_ptr<BIO, void (*)(BIO*)> text{
      ::BIO_new_mem_buf(roots.data(), static_cast<int>(roots.size())), ::BIO_free_all};
  while (X509* root = ::PEM_read_bio_X509(text.get(), nullptr, nullptr, nullptr)) {
    ::X509_STORE_add_cert(store, root);
    ::X509_free(root);
  }
  ::ERR_clear_error();
  return client;
}

void RedisConnection::Free::operator()(BIO* stream) const { ::BIO_free_all(stream); }
void RedisConnection::Free::operator()(redisReader* reader) const { ::redisReaderFree(reader); }

RedisConnection::RedisConnection(Fd socket)
    : socket_{std::move(socket)},
      stream_{::BIO_new_socket(socket_.borrow(), BIO_NOCLOSE)},
      reader_{::redisReaderCreate()} {}

Result<RedisConnection> RedisConnection::open(const RedisUrl& url, const TlsClient& tls,
                                              Duration patience) {
  Result<Fd> socket = connect_to_host(url, patience);
  if (!socket) return fail(socket.error());
  RedisConnection connection{std::move(*socket)};
  if (!connection.stream_ || !connection.reader_) return fail("there is no memory left");

  Result<> opened;
  if (url.secure) opened = connection.start_tls(url.host, tls, Clock::now() + patience);
  if (opened && !url.user.empty()) {
    opened = connection.call({"AUTH", url.user, url.password}, patience);
  } else if (opened && !url.password.empty()) {
    opened = connection.call({"AUTH", url.password}, patience);
  }
  if (!opened) return fail(opened.error());
  return connection;
}

Result<> RedisConnection::start_tls(const std::string& host, const TlsClient& tls, Time deadline) {
  BIO* filter = ::BIO_new_ssl(tls.get(), /*client=*/1);
  if (filter == nullptr) return fail("cannot set up TLS: {}", tls::take_error());
  stream_.reset(::BIO_push(filter, stream_.release()));
  SSL* session = nullptr;
  BIO_get_ssl(filter, &session);

  ::SSL_set_hostflags(session, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
  const bool is_address =
      ::X509_VERIFY_PARAM_set1_ip_asc(::SSL_get0_param(session), host.c_str()) == 1;
  if (!is_address && (::SSL_set1_host(session, host.c_str()) != 1 ||
                      SSL_set_tlsext_host_name(session, host.c_str()) != 1)) {
    return fail("cannot set up TLS: {}", tls::take_error());
  }

  for (clear_errors(); BIO_do_handshake(filter) <= 0; clear_errors()) {
    if (const long verdict = ::SSL_get_verify_result(session); verdict != X509_V_OK)
      return fail("its certificate is refused: {}", ::X509_verify_cert_error_string(verdict));
    if (!BIO_should_retry(filter)) return explain_break();
    if (!wait(deadline)) return fail("Redis does not answer the TLS handshake");
  }
  return {};
}

// For whatever the last call on the stream has lacked.
bool RedisConnection::wait(Time deadline) const {
  if (Clock::now() >= deadline) return false;
  return BIO_should_write(stream_.get()) || has_unsent() ? wait_until_writable(fd(), deadline)
                                                         : wait_until_readable(fd(), deadline);
}

Result<> RedisConnection::call(Command command, Duration patience) {
  const Time deadline = Clock::now() + patience;
  queue(command);
  for (;;) {
    const Result<bool> filled = flush().and_then([this] { return fill(); });
    if (!filled) return fail(filled.error());
    const auto reply = take_reply();
    if (!reply) return fail(reply.error());
    if (*reply) return {};
    if (!*filled && !wait(deadline)) return fail("Redis does not answer");
  }
}

void RedisConnection::queue(Command command) {
  std::vector<const char*> words;
  std::vector<std::size_t> sizes;
  for (const std::string_view word : command) {
    words.push_back(word.data());
    sizes.push_back(word.size());
  }
  char* formatted = nullptr;
  const auto bytes = ::redisFormatCommandArgv(&formatted, static_cast<int>(words.size()),
                                              words.data(), sizes.data());
  if (bytes < 0) throw std::bad_alloc{};
  unsent_.append(formatted, bytes);
  ::redisFreeCommand(formatted);
}

Result<> RedisConnection::flush() {
  std::string_view rest = unsent_;
  for (std::size_t written = 0; !rest.empty(); rest.remove_prefix(written)) {
    clear_errors();
    if (::BIO_write_ex(stream_.get(), rest.data(), rest.size(), &written) == 1) continue;
    if (!BIO_should_retry(stream_.get())) return explain_break();
    break;
  }
  unsent_.erase(0, unsent_.size() - rest.size());
  return {};
}

Result<bool> RedisConnection::fill() {
  std::array<char, 16 * kKiB> buffer;
  std::size_t bytes = 0;
  clear_errors();
  if (::BIO_read_ex(stream_.get(), buffer.data(), buffer.size(), &bytes) != 1) {
    if (BIO_should_retry(stream_.get())) return false;
    return explain_break();
  }
  bytes_without_reply_ += bytes;
  if (bytes_without_reply_ > kReplyBytesMax)
    return fail("Redis has sent a reply of over {} MB", kReplyBytesMax / kMiB);
  ::redisReaderFeed(reader_.get(), buffer.data(), bytes);  // A failure shows in take_reply().
  return true;
}

Result<std::optional<RedisConnection::Reply>> RedisConnection::take_reply() {
  void* object = nullptr;
  if (::redisReaderGetReply(reader_.get(), &object) != REDIS_OK)
    return fail("what answers there does not speak Redis's protocol");
  if (object == nullptr) return std::nullopt;
  bytes_without_reply_ = 0;
  const std::unique_ptr<redisReply, void (*)(void*)> reply{static_cast<redisReply*>(object),
                                                           ::freeReplyObject};
  if (reply->type == REDIS_REPLY_ERROR) return explain_refusal({reply->str, reply->len});

  Reply texts;
  for (const redisReply* part : std::span{reply->element, reply->elements}) {
    if (part->type == REDIS_REPLY_STRING) texts.emplace_back(part->str, part->len);
  }
  return texts;
}

}  // namespace velocity::cluster
