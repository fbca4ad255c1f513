// What a conversation with a certificate authority needs from the process that holds it.
#pragma once

#include <chrono>
#include <string>

#include "core/base/result.h"

namespace velocity::acme {

using Seconds = std::chrono::seconds;

struct Request {
  enum class Method { kGet, kHead, kPost };

  Method method = Method::kGet;
  std::string url;
  std::string body;  // A JSON Web Signature.
};

// A field that is missing is empty, or zero.
struct Response {
  long status = 0;
  std::string location;
  std::string nonce;
  Seconds retry_after{};
  std::string body;
};

class Environment {
 public:
  // Fails only if there is no response.
  virtual Result<Response> fetch(const Request& request) = 0;
  virtual void pause(std::chrono::milliseconds time) = 0;
  // Returns once the server would answer the challenge.
  virtual Result<> present(const std::string& key_authorization) = 0;

 protected:
  ~Environment() = default;
};

}  // namespace velocity::acme
