// Blocking HTTPS requests through libcurl, which keeps the connection between them.
#pragma once

#include <memory>

#include "instances/acme/conversation/environment.h"

namespace velocity::acme {

class HttpsClient {
 public:
  // `roots` is PEM, or empty for the system's.
  explicit HttpsClient(std::string roots);

  Result<Response> fetch(const Request& request);

 private:
  std::string roots_;
  std::unique_ptr<void, void (*)(void*)> curl_;
};

}  // namespace velocity::acme
