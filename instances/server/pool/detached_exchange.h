// Takes the place of an exchange whose client has left, so that its request can still run. It has a
// copy of the request, and drops the response.
#pragma once

#include <memory>

#include "instances/server/exchange/copies.h"
#include "instances/server/exchange/discarding_exchange.h"

namespace velocity {

class DetachedExchange final : public DiscardingExchange {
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
  RequestRecord& record() override { return record_; }

 private:
  TextCopies text_;
  RequestHead request_;
  Fd body_file_;
  RequestBody body_;
  Endpoints endpoints_;
  RequestRecord record_;
  std::uint64_t& file_bytes_;
};

}  // namespace velocity
