#include "instances/server/pool/php_request.h"

#include "core/protocol/worker_messages.h"
#include "instances/server/exchange/answers.h"
#include "instances/server/pool/worker_link.h"

namespace velocity {
namespace {

bool is_safe_to_repeat(std::string_view method) {
  return method == "GET" || method == "HEAD" || method == "OPTIONS";
}

}  // namespace

PhpRequest::PhpRequest(Owner& owner, Exchange& exchange, const Script& script,
                       const TimeLimit& time_limit)
    : PooledRequest{is_safe_to_repeat(exchange.request().method)},
      owner_{owner},
      exchange_{&exchange},
      document_root_{script.document_root},
      script_name_{script.name},
      path_info_{script.path_info},
      alias_directory_{script.alias_directory},
      aliased_name_{script.aliased_name},
      rewritten_query_{script.query ? fmt::format("?{}", *script.query) : ""},
      variables_{script.variables},
      ini_values_{script.ini_values},
      time_limit_{time_limit},
      by_cgi_{script.by_cgi},
      internal_redirect_{script.internal_redirect},
      on_head_{script.on_head},
      site_{script.site} {
  exchange_->set_responder(*this);
  exchange_->endpoints();  // Once a client has reset its connection, the kernel no longer names it.
}

bool PhpRequest::encode(std::uint32_t sequence, std::string& packet) const {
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
                                .alias_directory = alias_directory_,
                                .aliased_name = aliased_name_,
                                .rewritten_query = rewritten_query_,
                                .inline_body = body.bytes,
                                .request_id = exchange_->id(),
                                .variables = variables_,
                                .ini_values = ini_values_},
                               head.fields, packet);
}

bool PhpRequest::detach(std::uint64_t& detached_file_bytes) {
  detached_ = DetachedExchange::copy(*exchange_, detached_file_bytes);
  if (!detached_) return false;
  exchange_ = detached_.get();
  internal_redirect_ = nullptr;
  return true;
}

bool PhpRequest::follow_internal_redirect(const ResponseHead& head) {
  if (internal_redirect_ == nullptr || !internal_redirect_->answer_for(*exchange_, head))
    return false;
  owner_.on_ended(*this);
  return true;
}

void PhpRequest::finish() {
  exchange_->finish();
  owner_.on_ended(*this);
}

void PhpRequest::cut() {
  exchange_->cut();
  owner_.on_ended(*this);
}

void PhpRequest::refuse(int status, std::string_view cause) {
  answer_status(*exchange_, status, cause);
  owner_.on_ended(*this);
}

void PhpRequest::on_abort() {
  if (worker_ == nullptr || !worker_->serves(*this)) return owner_.on_client_left(*this);
  worker_->abort();
  owner_.on_ended(*this);
}

}  // namespace velocity
