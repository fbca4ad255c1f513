#include "instances/server/transport/abandoned_upload.h"

#include "instances/server/transport/http_server.h"

namespace velocity {

AbandonedUpload::AbandonedUpload(HttpServer& server, Exchange& exchange, Upload& upload)
    : server_{server},
      request_{text_.copy(exchange.request())},
      endpoints_{exchange.socket_endpoints()},
      record_{std::exchange(exchange.record(), {})},
      upload_{std::move(upload)},
      timeout_{server.loop(), [this] { on_body_written(upload_.time_out(server_, *this)); }} {
  upload_.report_to(server, *this, *this);
  await_write();
}

void AbandonedUpload::await_write() {
  timeout_.set(deadline_after(server_.now(), server_.settings().read_timeout));
}

void AbandonedUpload::on_body_written(std::optional<Refusal> refusal) {
  if (refusal) return end();
  if (upload_.is_writing()) return await_write();
  server_.handle(*this);
  end();
}

void AbandonedUpload::end() {
  abort();
  server_.close_record(*this, 0);
  timeout_.cancel();
  upload_.discard();
  server_.discard(*this);
}

}  // namespace velocity
