// A request that arrived whole, and whose client left while its body was on the way to a disk. It
// runs once that is stored, like any other whose client has left.
#pragma once

#include "instances/server/exchange/copies.h"
#include "instances/server/exchange/discarding_exchange.h"
#include "instances/server/transport/upload.h"
#include "uring/owning_list.h"

namespace velocity {

class AbandonedUpload final : public uring::Owned<AbandonedUpload>,
                              private DiscardingExchange,
                              private Upload::Receiver {
 public:
  // Takes the body and the record away from `exchange`.
  AbandonedUpload(HttpServer& server, Exchange& exchange, Upload& upload);

 private:
  [[nodiscard]] const RequestHead& request() const override { return request_; }
  [[nodiscard]] RequestBody body() const override { return upload_.view(); }
  const Endpoints& socket_endpoints() override { return endpoints_; }
  RequestRecord& record() override { return record_; }

  void on_body_written(std::optional<Refusal> refusal) override;
  void await_write();
  void end();

  HttpServer& server_;
  TextCopies text_;
  RequestHead request_;
  Endpoints endpoints_;
  RequestRecord record_;
  Upload upload_;
  uring::Timer timeout_;
};

}  // namespace velocity
