// A request that arrived whole, and whose client left while its body was on the way to a disk. It
// runs once that is stored, like any other whose client has left.
#pragma once

#include "instances/server/exchange/copies.h"
#include "instances/server/transport/upload.h"
#include "uring/owning_list.h"

namespace velocity {

class AbandonedUpload final : public uring::Owned<AbandonedUpload>,
                              private Exchange,
                              private Upload::Receiver {
 public:
  // Takes the body and the record away from `exchange`.
  AbandonedUpload(HttpServer& server, Exchange& exchange, Upload& upload);

 private:
  [[nodiscard]] const RequestHead& request() const override { return request_; }
  [[nodiscard]] RequestBody body() const override { return upload_.view(); }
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
  Responder* responder_ = nullptr;
};

}  // namespace velocity
