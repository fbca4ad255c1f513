#include "instances/server/application/application.h"

#include "instances/server/exchange/answers.h"
#include "instances/server/site/server_answers.h"

namespace velocity::server {

Application::Application(Services& services, std::uint32_t index)
    : services_{services},
      index_{index},
      edge_part_{services.config.applications.at(index)},
      wait_limit_{services.loop, [this] { refuse_waiting("the supervisor does not answer"); }} {
  if (edge_part_.cache.cache_enabled)
    cache_.emplace(services.caches, index, edge_part_.cache, edge_part_.shares_cache_memory);
}

void Application::handle(Exchange& exchange, std::uint16_t site, std::string_view path) {
  const log::ApplicationScope scope{services_.label_of(edge_part_)};
  if (cache_ && cache_->purger().answers(exchange)) return;
  serve(exchange, site, path);
}

Screening Application::screen(Exchange& exchange, std::uint16_t site, std::string_view path,
                              const std::weak_ptr<Retry>& retry) {
  const log::ApplicationScope scope{services_.label_of(edge_part_)};
  return is_ready() ? release_->site(site).screen(exchange, path, retry) : Screening::kPassed;
}

Application::WaitingRequest* Application::serve(Exchange& exchange, std::uint16_t site,
                                                std::string_view path) {
  if (!is_ready()) {
    if (waiting_.empty()) wait_limit_.set_in(kSupervisorPatience);
    exchange.endpoints();  // Once a client has reset its connection, the kernel no longer names it.
    return &waiting_.emplace(*this, exchange, site, path);
  }
  PasswordCheck* check = release_->site(site).handle(exchange, path);
  if (check == nullptr) return nullptr;

  WaitingRequest& request = unverified_.emplace(*this, exchange, site, path);
  request.retry = std::make_shared<Retry>([this, &request] {
    unverified_.discard(request);
    serve_again(request);
  });
  check->await(request.retry);
  return &request;
}

void Application::serve_again(WaitingRequest& request) {
  const log::ApplicationScope scope{services_.label_of(edge_part_)};
  services_.on_pool_ended.schedule();  // The instance may have stayed only for this.
  Exchange& exchange = request.detached ? *request.detached : request.exchange;
  if (WaitingRequest* again = serve(exchange, request.site, request.path)) {
    again->detached = std::move(request.detached);
  } else if (request.detached) {
    request.detached->abort();  // The pool goes on with a copy of its own.
  }
}

bool Application::is_ready() {
  if (release_ != nullptr) return release_->has_directories();
  if (!std::exchange(has_asked_, true)) services_.supervisor.send(control::Open{index_});
  return false;
}

// As in a pool, a request that has arrived whole runs without its client.
void Application::WaitingRequest::on_abort() {
  auto& list = retry ? application.unverified_ : application.waiting_;
  if (list.size() <= application.services_.pending_max) {
    detached = DetachedExchange::copy(exchange, application.services_.detached_file_bytes);
  }
  if (detached) return;
  application.services_.scoreboard.counters().requests_shed.add();
  retry.reset();
  list.discard(*this);
}

void Application::switch_to(Release* release) {
  has_asked_ = false;
  if (release != release_) {
    if (release_ != nullptr) release_->drain();
    if (cache_) cache_->clear();
    release_ = release;
    if (release_ != nullptr) release_->serve(cache_ ? &*cache_ : nullptr);
  }
  resume();
}

void Application::resume() {
  if (waiting_.empty() || !is_ready()) return;
  wait_limit_.cancel();
  waiting_.for_each([this](WaitingRequest& request) {
    waiting_.discard(request);
    serve_again(request);
  });
}

void Application::refuse_waiting(std::string_view cause) {
  has_asked_ = false;
  wait_limit_.cancel();
  services_.on_pool_ended.schedule();  // The instance may have stayed only for these.
  waiting_.for_each([&](WaitingRequest& request) {
    waiting_.discard(request);
    if (!request.detached)
      answer_status(with_site_fields(edge_part_.sites[request.site], request.exchange), 503, cause);
  });
}

void Application::keep_house() {
  if (cache_) cache_->keep_house();
}

}  // namespace velocity::server
