// Receives a request's body within maxBodySize and the spool, whatever protocol carries it.
#pragma once

#include <memory>
#include <optional>

#include "core/codec/request_checks.h"
#include "instances/server/exchange/exchange.h"
#include "instances/server/transport/body_buffer.h"

namespace velocity {

class HttpServer;

class Upload {
 public:
  class Receiver {
   public:
    // Called from the loop after each write to a disk, with a refusal if the upload cannot go on.
    virtual void on_body_written(std::optional<Refusal> refusal) = 0;

   protected:
    ~Receiver() = default;
  };

  // Has the head judged before a large body is read, or one that the client holds back. After
  // kPending, `retry` is called unless the upload ends first.
  [[nodiscard]] Screening screen(const HttpServer& server, Exchange& exchange, Retry retry);
  [[nodiscard]] std::optional<Refusal> begin(HttpServer& server, Exchange& exchange,
                                             Receiver& receiver);
  // From now on the body is only counted. False if it is too large, or some of it is stored.
  [[nodiscard]] bool bypass(const HttpServer& server, const RequestHead& head);
  [[nodiscard]] std::optional<Refusal> append(const HttpServer& server, Exchange& exchange,
                                              std::string_view bytes);
  [[nodiscard]] std::optional<Refusal> finish(const HttpServer& server, Exchange& exchange);
  // For an upload with a body, which has moved to another exchange.
  void report_to(HttpServer& server, Exchange& exchange, Receiver& receiver);
  void discard() {
    buffer_.reset();
    retry_.reset();
  }

  // Then even a finished body cannot be handled yet.
  [[nodiscard]] bool is_writing() const { return buffer_ && buffer_->is_writing(); }
  // Then input should pause until the next write has ended.
  [[nodiscard]] bool is_behind() const { return buffer_ && buffer_->is_behind(); }
  // For a request that has made no progress in time, through its client's fault or the disk's.
  [[nodiscard]] Refusal time_out(HttpServer& server, Exchange& exchange) const;
  [[nodiscard]] RequestBody view() const { return buffer_ ? buffer_->view() : RequestBody{}; }

 private:
  std::unique_ptr<BodyBuffer> buffer_;  // Null without a body, and for one that is streamed.
  std::shared_ptr<Retry> retry_;
  std::uint64_t bypassed_bytes_ = 0;
};

}  // namespace velocity
