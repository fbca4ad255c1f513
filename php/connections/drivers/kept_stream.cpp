#include "php/connections/drivers/kept_stream.h"

#include <fcntl.h>
#include <openssl/ssl.h>
#include <sys/ioctl.h>

#include <deque>
#include <map>
#include <string>

namespace velocity::kept_stream {
namespace {

struct WrappedOperations : php_stream_ops {
  const php_stream_ops* own;
  const Operations* wrapper;
};

// One for each pair that has occurred. Streams point into it.
std::deque<WrappedOperations> wrapped_operations;

std::map<std::string, php_stream_transport_factory, std::less<>> own_factories;
Watcher on_stream_made = nullptr;

const php_stream_ops& own_operations(const php_stream* stream) {
  return *static_cast<const WrappedOperations*>(stream->ops)->own;
}

// How ext/openssl begins the data of its streams, which no header shows.
struct SslStreamData {
  php_netstream_data_t plain;
  SSL* ssl;
};

SSL* ssl_of(php_stream* stream) {
  if (std::string_view{stream->ops->label} != "tcp_socket/ssl") return nullptr;
  return static_cast<SslStreamData*>(stream->abstract)->ssl;
}

// PHP's plain socket, with the stream's time limit, blocking and errors.
class StreamTransport final : public tls::Transport {
 public:
  explicit StreamTransport(php_stream* stream) : stream_{stream} {}

  ssize_t receive(std::span<char> room) override {
    return php_stream_socket_ops.read(stream_, room.data(), room.size());
  }
  ssize_t send(std::string_view bytes) override {
    return php_stream_socket_ops.write(stream_, bytes.data(), bytes.size());
  }

 private:
  php_stream* stream_;
};

tls::ClientRecords* tls_of(const php_stream* stream) {
  KeptConnection* connection = keeping.borrowed_by(stream);
  return connection != nullptr ? connection->socket.tls() : nullptr;
}

php_stream* make_stream(const char* transport, std::size_t transport_size, const char* address,
                        std::size_t address_size, const char* persistent_id, int options, int flags,
                        timeval* timeout, php_stream_context* context STREAMS_DC) {
  const std::string_view name{transport, transport_size};
  php_stream* stream = own_factories.find(name)->second(transport, transport_size, address,
                                                        address_size, persistent_id, options, flags,
                                                        timeout, context STREAMS_REL_CC);
  if (stream != nullptr && (flags & STREAM_XPORT_SERVER) == 0)
    on_stream_made(stream, name, persistent_id);
  return stream;
}

bool adopt_socket(php_stream* stream, KeptConnection& connection) {
  socket_of(stream) = ::fcntl(connection.socket.number(), F_DUPFD_CLOEXEC, 0);
  int is_non_blocking = 0;  // Whatever the last script made of it.
  return ::ioctl(socket_of(stream), FIONBIO, &is_non_blocking) == 0;
}

bool is_alive(php_stream* stream, tls::ClientRecords& tls) {
  SocketTransport transport{socket_of(stream)};
  const ssize_t waiting = tls.peek(transport);
  return waiting > 0 || (waiting < 0 && errno == EAGAIN);
}

// As ext/openssl has it. Predis looks whether it is there.
void describe_tls(const tls::ClientRecords& tls, zval* metadata) {
  zval crypto;
  array_init(&crypto);
  add_assoc_string(&crypto, "protocol", tls.is_tls13() ? "TLSv1.3" : "TLSv1.2");
  add_assoc_string(&crypto, "cipher_name", SSL_CIPHER_get_name(&tls.suite()));
  add_assoc_long(&crypto, "cipher_bits", SSL_CIPHER_get_bits(&tls.suite(), nullptr));
  add_assoc_string(&crypto, "cipher_version", SSL_CIPHER_get_version(&tls.suite()));
  add_assoc_zval(metadata, "crypto", &crypto);
}

int set_own_option(php_stream* stream, int option, int value, void* parameter) {
  const php_stream_ops* wrapped = stream->ops;
  const php_stream_ops& own = own_operations(stream);
  // PHP tells a Unix socket by the address of its operations.
  if (std::string_view{own.label} == "unix_socket") stream->ops = &own;
  const int result = own.set_option(stream, option, value, parameter);
  stream->ops = wrapped;
  return result;
}

}  // namespace

void watch_transports(Watcher on_made) {
  on_stream_made = on_made;
  for (const char* name : {"unix", "tcp", "ssl", "tls", "tlsv1.2", "tlsv1.3"}) {
    void* own = zend_hash_str_find_ptr(php_stream_xport_get_hash(), name, std::strlen(name));
    if (own == nullptr) continue;
    own_factories.emplace(name, reinterpret_cast<php_stream_transport_factory>(own));
    php_stream_xport_register(name, make_stream);
  }
}

void wrap(php_stream* stream, const Operations& operations) {
  auto found = std::ranges::find_if(wrapped_operations, [&](const WrappedOperations& each) {
    return each.own == stream->ops && each.wrapper == &operations;
  });
  if (found != wrapped_operations.end()) {
    stream->ops = &*found;
    return;
  }
  WrappedOperations& made =
      wrapped_operations.emplace_back(WrappedOperations{*stream->ops, stream->ops, &operations});
  made.write = operations.write;
  made.read = operations.read;
  made.close = operations.close;
  made.set_option = operations.set_option;
  stream->ops = &made;
}

const Operations* wrapper_of(const php_stream* stream) {
  for (const WrappedOperations& each : wrapped_operations) {
    if (stream->ops == &each) return each.wrapper;
  }
  return nullptr;
}

ssize_t write(php_stream* stream, const char* text, std::size_t size) {
  tls::ClientRecords* tls = tls_of(stream);
  if (tls == nullptr) return own_operations(stream).write(stream, text, size);
  StreamTransport transport{stream};
  return tls->write(transport, {text, size});
}

ssize_t read(php_stream* stream, char* room, std::size_t size) {
  tls::ClientRecords* tls = tls_of(stream);
  if (tls == nullptr) return own_operations(stream).read(stream, room, size);
  StreamTransport transport{stream};
  const ssize_t got = tls->read(transport, {room, size});
  if (got <= 0 && tls->has_ended()) stream->eof = 1;
  return got;
}

int close(php_stream* stream, int closes_socket) {
  if (KeptConnection* connection = keeping.borrowed_by(stream)) {
    keeping.pool->end_tls_and_discard(*connection);
  }
  return own_operations(stream).close(stream, closes_socket);
}

int set_option(php_stream* stream, int option, int value, void* parameter) {
  KeptConnection* connection = keeping.borrowed_by(stream);
  if (connection == nullptr) return set_own_option(stream, option, value, parameter);

  php_stream_xport_param* connect = as_connect(option, parameter);
  if (connect != nullptr && connection->is_reused) {
    connect->outputs.returncode = adopt_socket(stream, *connection) ? 0 : -1;
    return PHP_STREAM_OPTION_RETURN_OK;
  }
  if (tls::ClientRecords* tls = connection->socket.tls()) {
    if (option == PHP_STREAM_OPTION_CHECK_LIVENESS) {
      return is_alive(stream, *tls) ? PHP_STREAM_OPTION_RETURN_OK : PHP_STREAM_OPTION_RETURN_ERR;
    }
    if (option == PHP_STREAM_OPTION_CRYPTO_API) return PHP_STREAM_OPTION_RETURN_ERR;
    if (option == PHP_STREAM_OPTION_META_DATA_API && ssl_of(stream) == nullptr) {
      describe_tls(*tls, static_cast<zval*>(parameter));
    }
  }
  const int result = set_own_option(stream, option, value, parameter);
  if (option == PHP_STREAM_OPTION_CRYPTO_API && ssl_of(stream) != nullptr) {
    tls::follow_client(*ssl_of(stream));  // PHP sets it up first, and shakes hands in a later call.
  }
  return result;
}

php_stream_xport_param* as_connect(int option, void* parameter) {
  if (option != PHP_STREAM_OPTION_XPORT_API) return nullptr;
  auto* order = static_cast<php_stream_xport_param*>(parameter);
  return order->op == php_stream_xport_param::STREAM_XPORT_OP_CONNECT ? order : nullptr;
}

int& socket_of(php_stream* stream) {
  return static_cast<php_netstream_data_t*>(stream->abstract)->socket;
}

bool take_over(php_stream* stream, KeptConnection& connection) {
  return connection.socket.is_taken_over() ||
         connection.socket.take_over(socket_of(stream), ssl_of(stream));
}

}  // namespace velocity::kept_stream
