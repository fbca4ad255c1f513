#include "instances/server/pool/job.h"

#include <cassert>

#include "core/protocol/worker_messages.h"
#include "instances/server/exchange/answers.h"
#include "instances/server/pool/pool.h"

namespace velocity {
namespace {

bool is_safe_to_repeat(std::string_view method) {
  return method == "GET" || method == "HEAD" || method == "OPTIONS";
}

}  // namespace

Job& Job::create(Pool& pool, Exchange& exchange, const Script& script) {
  return *new Job{pool, exchange, script};
}

Job::Job(Pool& pool, Exchange& exchange, const Script& script)
    : PooledRequest{is_safe_to_repeat(exchange.request().method)},
      pool_{pool},
      exchange_{&exchange},
      document_root_{script.document_root},
      script_name_{script.name},
      path_info_{script.path_info},
      rewritten_query_{script.query ? fmt::format("?{}", *script.query) : ""},
      time_limit_{pool.time_limit_of(script)},
      by_cgi_{script.by_cgi},
      stand_in_{script.stand_in},
      on_head_{script.on_head},
      site_{script.site} {
  exchange_->set_responder(*this);
  exchange_->endpoints();  // Once a client has reset its connection, the kernel no longer names it.
}

bool Job::encode(std::uint32_t sequence, std::string& packet) const {
  const RequestHead& head = exchange_->request();
  const RequestBody body = exchange_->body();
  const Endpoints& endpoints = exchange_->endpoints();
  return encode_script_request({.sequence = sequence,
                                .body_bytes = body.size,
                                .has_body = head.has_body(),
                                .secure = endpoints.secure,
                                .by_cgi = by_cgi_,
                                .remote_port = endpoints.remote.port,
                                .server_port = endpoints.local.port,
                                .site = site_,
                                .method = head.method,
                                .target = head.target,
                                .protocol = protocol_name(head.version),
                                .host = head.host,
                                .remote_address = endpoints.remote.address,
                                .server_address = endpoints.local.address,
                                .document_root = document_root_,
                                .script_name = script_name_,
                                .path_info = path_info_,
                                .rewritten_query = rewritten_query_,
                                .inline_body = body.bytes,
                                .request_id = exchange_->id()},
                               head.fields, packet);
}

bool Job::detach() {
  detached_ = DetachedExchange::copy(*exchange_, pool_.detached_file_bytes());
  if (!detached_) return false;
  exchange_ = detached_.get();
  stand_in_ = nullptr;
  return true;
}

bool Job::yield_to_stand_in(const ResponseHead& head) {
  if (stand_in_ == nullptr || !stand_in_->answer_for(*exchange_, head)) return false;
  delete this;
  return true;
}

void Job::finish() {
  exchange_->finish();
  delete this;
}

void Job::cut() {
  exchange_->cut();
  delete this;
}

void Job::refuse(int status, std::string_view cause) {
  answer_status(*exchange_, status, cause);
  delete this;
}

void Job::on_abort() {
  if (worker_ != nullptr && worker_->serves(*this)) {
    worker_->abort();
  } else if (detach()) {
    return pool_.policy().on_client_left(*this, pool_.loop().now());
  } else {
    assert(worker_ == nullptr);  // No request of a batch has its body in a file.
    pool_.policy().withdraw(*this);
    pool_.note_shed(*this);
  }
  delete this;
}

}  // namespace velocity
