#include "php/connections/drivers/redis_hooks.h"

#include <map>
#include <string>

#include "core/base/text.h"
#include "php/zend/frames.h"
#include "php/zend/ini_entries.h"

namespace velocity {
namespace {

// Predis connects first, and only then shows whether it wants TLS, and with which options. If the
// connection that it was lent turns out not to fit, the connect is made up for.
struct Connect {
  ConnectionKey key{};
  std::string address;
  timeval timeout{};
  ConnectionKey tls_key{};  // Zero until the client sets up TLS itself.
  bool is_under_way = false;
};

std::string_view
    next_transport;  // From a stream's making until its connect, which follows at once.
std::map<const php_stream*, Connect> connects;

bool is_called_by_redis_client() {
  const std::string_view extension = calling_extension();
  if (extension == "redis") return true;
  if (extension == "session") {
    return starts_with_ignoring_case(ini_text("session.save_handler"), "redis");
  }
  const zend_execute_data* caller = nearest_script_frame(EG(current_execute_data));
  const zend_class_entry* owner = caller != nullptr ? caller->func->common.scope : nullptr;
  return owner != nullptr && view_of(owner->name).starts_with("Predis\\Connection\\");
}

std::optional<ConnectionKey> add_context_and_finish(KeyBuilder& key, php_stream* stream) {
  php_stream_context* context = PHP_STREAM_CONTEXT(stream);
  if (context == nullptr) return key.finish();
  // With these a script looks at the handshake itself.
  for (const char* option : {"capture_peer_cert", "capture_peer_cert_chain"}) {
    if (php_stream_context_get_option(context, "ssl", option) != nullptr) return std::nullopt;
  }
  return key.add(context->options) ? std::optional{key.finish()} : std::nullopt;
}

RedisSession* redis_session(const php_stream* stream) {
  KeptConnection* connection = keeping.borrowed_by(stream);
  return connection != nullptr ? &std::get<RedisSession>(connection->session) : nullptr;
}

// With `connection`, or with a new one if that is null.
int connect_stream(php_stream* stream, KeptConnection* connection, php_stream_xport_param& order) {
  Connect& connect = connects.at(stream);
  if (connection == nullptr) connection = keeping.pool->reserve<RedisSession>(connect.key);
  if (connection != nullptr) connection->borrower = stream;
  connect.is_under_way = true;
  const int result = kept_stream::set_option(stream, PHP_STREAM_OPTION_XPORT_API, 0, &order);
  connect.is_under_way = false;
  if (connection != nullptr && order.outputs.returncode == 0) keeping.pool->count(*connection);
  return result;
}

int on_connect(php_stream* stream, php_stream_xport_param& order) {
  const std::string_view address{order.inputs.name, order.inputs.namelen};
  KeyBuilder builder{"redis"};
  builder.add(next_transport);
  builder.add(address);
  const auto key = add_context_and_finish(builder, stream);
  if (!key || kept_stream::is_relative(next_transport, address))
    return kept_stream::set_option(stream, PHP_STREAM_OPTION_XPORT_API, 0, &order);
  connects[stream] = {*key, std::string{address}, *order.inputs.timeout};
  return connect_stream(stream, keeping.pool->check_out(*key), order);
}

// Before anything is sent. False if the connection did not fit and no other can be made.
bool make_fit(php_stream* stream) {
  KeptConnection* connection = keeping.borrowed_by(stream);
  if (connection == nullptr || !connection->is_reused) return true;
  Connect& connect = connects.at(stream);
  if (connection->tls_key == connect.tls_key) return true;

  keeping.pool->end_tls_and_discard(*connection);
  ::close(std::exchange(kept_stream::socket_of(stream), -1));
  php_stream_xport_param order{};
  order.op = php_stream_xport_param::STREAM_XPORT_OP_CONNECT;
  order.inputs.name = connect.address.data();
  order.inputs.namelen = connect.address.size();
  order.inputs.timeout = &connect.timeout;
  connect_stream(stream, nullptr, order);
  return order.outputs.returncode == 0;
}

int on_crypto(php_stream* stream, php_stream_xport_crypto_param& order) {
  const auto found = connects.find(stream);
  if (found != connects.end() && !found->second.is_under_way &&
      order.op == php_stream_xport_crypto_param::STREAM_XPORT_CRYPTO_OP_SETUP) {
    KeyBuilder builder{"tls"};
    builder.add(order.inputs.method);
    const auto key = add_context_and_finish(builder, stream);
    found->second.tls_key = key.value_or(KeyBuilder{"unknown"}.finish());
    if (!make_fit(stream)) return PHP_STREAM_OPTION_RETURN_ERR;
    KeptConnection* connection = keeping.borrowed_by(stream);
    if (connection != nullptr && key) connection->tls_key = *key;
    if (connection != nullptr && !key) keeping.pool->discard(*connection);
  }
  const KeptConnection* connection = keeping.borrowed_by(stream);
  if (connection == nullptr || !connection->is_reused) {
    return kept_stream::set_option(stream, PHP_STREAM_OPTION_CRYPTO_API, 0, &order);
  }
  const bool is_setup = order.op == php_stream_xport_crypto_param::STREAM_XPORT_CRYPTO_OP_SETUP;
  order.outputs.returncode = is_setup ? 0 : order.inputs.activate != 0 ? 1 : -1;
  return PHP_STREAM_OPTION_RETURN_OK;
}

int set_redis_option(php_stream* stream, int option, int value, void* parameter) {
  if (auto* order = kept_stream::as_connect(option, parameter)) return on_connect(stream, *order);
  if (option == PHP_STREAM_OPTION_CRYPTO_API) {
    return on_crypto(stream, *static_cast<php_stream_xport_crypto_param*>(parameter));
  }
  const int result = kept_stream::set_option(stream, option, value, parameter);
  // Until the client has set up TLS, the stream must look as if it had none.
  const KeptConnection* connection = keeping.borrowed_by(stream);
  if (option == PHP_STREAM_OPTION_META_DATA_API && connection != nullptr &&
      connection->tls_key != connects.at(stream).tls_key) {
    zend_hash_str_del(Z_ARRVAL_P(static_cast<zval*>(parameter)), ZEND_STRL("crypto"));
  }
  return result;
}

ssize_t write_to_redis(php_stream* stream, const char* text, std::size_t size) {
  if (!make_fit(stream)) return -1;
  const ssize_t sent = kept_stream::write(stream, text, size);
  RedisSession* session = redis_session(stream);
  if (session != nullptr && sent > 0) session->on_sent({text, static_cast<std::size_t>(sent)});
  return sent;
}

ssize_t read_from_redis(php_stream* stream, char* room, std::size_t size) {
  const ssize_t got = kept_stream::read(stream, room, size);
  RedisSession* session = redis_session(stream);
  if (session != nullptr && got > 0) session->on_received({room, static_cast<std::size_t>(got)});
  return got;
}

int close_redis_stream(php_stream* stream, int closes_socket) {
  connects.erase(stream);
  KeptConnection* connection = keeping.borrowed_by(stream);
  if (connection != nullptr && connection->is_counted && closes_socket != 0 &&
      !has_request_bailed_out() && kept_stream::take_over(stream, *connection)) {
    std::ignore = keeping.pool->release(*connection);
  }
  return kept_stream::close(stream, closes_socket);
}

constexpr kept_stream::Operations kRedisOperations{write_to_redis, read_from_redis,
                                                   close_redis_stream, set_redis_option};

}  // namespace

void claim_redis_stream(php_stream* stream, std::string_view transport, const char* persistent_id) {
  if (keeping.pool_for(persistent_id != nullptr) == nullptr) return;
  // Its session handler may run under any name, or before any script.
  const bool has_phpredis_id =
      persistent_id != nullptr && std::string_view{persistent_id}.starts_with("phpredis");
  if (!has_phpredis_id && !is_called_by_redis_client()) return;
  next_transport = transport;
  kept_stream::wrap(stream, kRedisOperations);
}

bool is_redis_stream(const php_stream* stream) {
  return kept_stream::wrapper_of(stream) == &kRedisOperations;
}

}  // namespace velocity
