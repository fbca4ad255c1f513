// Takes the place of an exchange whose client has left, so that its request can still run. It has a
// copy of the request, and drops the response.
#pragma once

#include <memory>

#include "instances/server/exchange/copies.h"
#include "instances/server/exchange/exchange.h"

namespace velocity {

class DetachedExchange final : public Exchange {
 public:
  // Large bodies leave the spool with their clients. Once those kept reach this, no more are.
  static constexpr std::uint64_t kFileBytesMax = 128 * kMiB;

  // Null when the body is in a file that cannot be kept. `file_bytes` counts those that are.
  static std::unique_ptr<DetachedExchange> copy(Exchange& original, std::uint64_t& file_bytes);

  DetachedExchange(Exchange& original, Fd body_file, std::uint64_t& file_bytes);
  ~DetachedExchange();

  [[nodiscard]] const RequestHead& request() const override { return request_; }
  [[nodiscard]] RequestBody body() const override { return body_; }
  const Endpoints& socket_endpoints() override { return endpoints_; }
  [[nodiscard]] Time half_closed_at() const override { return kNever; }
  RequestRecord& record() override { return record_; }

  void set_responder(Responder& responder) override { responder_ = &responder; }
  void send_interim(const ResponseHead& /*head*/) override {}
  void start(const ResponseHead& /*head*/) override {}
  void write(std::string_view /*bytes*/) override {}
  void write(Loan /*loan*/) override {}
  void write(std::shared_ptr<const FileContent> /*content*/, std::uint64_t /*offset*/,
             std::uint64_t /*length*/) override {}
  void finish() override { responder_ = nullptr; }
  void cut() override { responder_ = nullptr; }

  // Tells whoever was to answer it later that it is about to go.
  void abort() {
    if (responder_ != nullptr) std::exchange(responder_, nullptr)->on_abort();
  }

 private:
  TextCopies text_;
  RequestHead request_;
  Fd body_file_;
  RequestBody body_;
  Endpoints endpoints_;
  RequestRecord record_;
  Responder* responder_ = nullptr;
  std::uint64_t& file_bytes_;
};

}  // namespace velocity
