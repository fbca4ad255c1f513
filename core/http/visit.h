// A request as routing sees it.
#pragma once

#include <ctime>
#include <span>
#include <string>
#include <string_view>

#include "core/http/request.h"

namespace velocity {

// What has been made of a request's password.
struct Login {
  std::string user;
  std::vector<std::string> files;  // Those by which it is right, as a .htaccess names them.
  bool is_exempt = false;          // The server's own health check needs none.
};

struct Visit {
  std::string_view path;    // From normalise_path().
  std::string_view target;  // As sent.
  // Only rules and .htaccess look at these.
  std::string_view host;
  std::string_view client;
  bool secure = false;
  std::string_view method = "GET";
  std::span<const Field> fields;
  // And only .htaccess at these.
  HttpVersion version = HttpVersion::k11;
  std::uint16_t client_port = 0;
  std::string_view server_address;
  std::uint64_t body_bytes = 0;
  std::time_t time = 0;
  const Login* login = nullptr;
};

}  // namespace velocity
