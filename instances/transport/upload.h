// Receives a request's body within maxBodySize and the spool, whatever protocol carries it.
#pragma once

#include <memory>
#include <optional>

#include "core/http/request_checks.h"
#include "instances/transport/body_buffer.h"

namespace velocity {

class Exchange;
class HttpServer;

inline constexpr Refusal kRequestTooSlow{
    408, "the request did not arrive within Q.webserver.timeout.read"};

class Upload {
 public:
  [[nodiscard]] std::optional<Refusal> begin(HttpServer& server, const RequestHead& head);
  [[nodiscard]] std::optional<Refusal> append(const HttpServer& server, Exchange& exchange,
                                              std::string_view bytes);
  [[nodiscard]] std::optional<Refusal> finish(const HttpServer& server, Exchange& exchange);
  void discard() { buffer_.reset(); }

  [[nodiscard]] RequestBody view() const { return buffer_ ? buffer_->view() : RequestBody{}; }

 private:
  std::unique_ptr<BodyBuffer> buffer_;  // Null without a body.
};

}  // namespace velocity
