// A socket stream of PHP's that stands for a kept connection. mysqlnd, phpredis and Predis all
// work through such streams.
#pragma once

#include "php/connections/drivers/keeping.h"

extern "C" {
#include <main/php_network.h>
}

namespace velocity::kept_stream {

// Has `on_made` see each new stream that a client might connect with, before it does.
using Watcher = void (*)(php_stream* stream, std::string_view transport, const char* persistent_id);
void watch_transports(Watcher on_made);

// Such a path may name another socket in each request.
inline bool is_relative(std::string_view transport, std::string_view address) {
  return transport == "unix" && !address.starts_with('/') && !address.starts_with('\0');
}

struct Operations {
  decltype(php_stream_ops::write) write;
  decltype(php_stream_ops::read) read;
  decltype(php_stream_ops::close) close;
  decltype(php_stream_ops::set_option) set_option;
};

// Puts them in front of the stream's own. They must be the same object each time.
void wrap(php_stream* stream, const Operations& operations);
// Null if it was not wrapped.
const Operations* wrapper_of(const php_stream* stream);

// The usual operations. While the stream has borrowed no connection, they are the stream's own.
ssize_t write(php_stream* stream, const char* text, std::size_t size);
ssize_t read(php_stream* stream, char* room, std::size_t size);
// Discards the connection, unless it has been released.
int close(php_stream* stream, int closes_socket);
// A connect takes the socket of a connection that is reused.
int set_option(php_stream* stream, int option, int value, void* parameter);

// Null unless the option is the order to connect.
php_stream_xport_param* as_connect(int option, void* parameter);
int& socket_of(php_stream* stream);

// From then on the worker does the stream's TLS.
[[nodiscard]] bool take_over(php_stream* stream, KeptConnection& connection);

}  // namespace velocity::kept_stream
