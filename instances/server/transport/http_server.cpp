#include "instances/server/transport/http_server.h"

#include "core/base/log.h"
#include "core/codec/forwarded.h"
#include "core/http/authority.h"
#include "core/http/date.h"
#include "core/system/socket_address.h"
#include "instances/server/logs/access_log.h"
#include "instances/server/transport/domains.h"
#include "instances/server/transport/http1_connection.h"

namespace velocity {
namespace {

using namespace std::chrono_literals;

constexpr Duration kAcceptRetryDelay = 100ms;
// A connection idle for less is likely to have its next request on the way.
constexpr Duration kEvictableAfter = 1s;

}  // namespace

HttpServer::Listener::Listener(HttpServer& server, Fd listening, bool shared, bool is_secure)
    : secure{is_secure},
      socket{server.loop_, std::move(listening)},
      accept{server.loop_,
             [this, &server, shared](int result, std::string_view) {
               if (result < 0) return server.on_accept_ended(*this, -result);
               server.on_accepted(*this, Fd{result});
               // io_uring wakes only the first in line, so this goes to the back.
               if (shared && !server.draining_) {
                 accept.stop();
                 accept.accept(socket.borrow());
               }
             }},
      retry{server.loop_, [this] { accept.accept(socket.borrow()); }} {
  accept.accept(socket.borrow());
}

HttpServer::HttpServer(uring::Loop& loop, const TransportSettings& settings,
                       std::uint64_t body_bytes_max, Handler& handler,
                       Scoreboard::Writer& scoreboard, std::string_view limit_name)
    : loop_{loop},
      settings_{settings},
      body_bytes_max_{body_bytes_max},
      handler_{handler},
      scoreboard_{scoreboard},
      limit_name_{limit_name},
      services_{loop, settings, scoreboard.counters()},
      tidy_{loop, [this] { tidy(); }} {}

void HttpServer::accept_on(Fd listener, bool shared, bool secure) {
  if (SocketAddress own;
      domains_ != nullptr && ::getsockname(listener.borrow(), own.data(), &own.size) == 0) {
    domains_->note_listener(own.port(), secure);
  }
  listeners_.emplace_back(*this, std::move(listener), shared, secure);
}

// A new accept begins with a look at the queue.
void HttpServer::accept_waiting() {
  if (draining_) return;
  for (Listener& listener : listeners_) {
    listener.accept.stop();
    listener.accept.accept(listener.socket.borrow());
  }
}

void HttpServer::on_accept_ended(Listener& listener, int error) {
  if (draining_) return tidy_.schedule();
  if (error == ECONNABORTED) return listener.accept.accept(listener.socket.borrow());

  // Out of descriptors or memory. Clients wait in the listener's queue meanwhile.
  static log::Throttle throttle;
  if (throttle.allows(now())) log::error("cannot accept a connection: {}", std::strerror(error));
  make_room();
  listener.retry.set_in(kAcceptRetryDelay);
}

// Closing the last copy of a listener resets its queue. And a successor is not told of a
// connection for which io_uring has woken this instance.
void HttpServer::accept_queued(const Listener& listener) {
  for (int taken = 0; taken < SOMAXCONN && admitted_ < capacity(); ++taken) {
    Fd socket{::accept4(listener.socket.borrow(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC)};
    if (!socket) return;
    on_accepted(listener, std::move(socket));
  }
}

void HttpServer::on_accepted(const Listener& listener, Fd socket) {
  counters().connections.add();
  const bool admitted = find_place();
  if (!admitted) {
    static log::Throttle throttle;
    if (throttle.allows(now())) {
      log::warning("refusing connections: all {} of {} are in use", max_connections_, limit_name_);
    }
    if (refused_ == kRefusalsMax) return;
  }

  Connection& connection = adopt(std::make_unique<Http1Connection>(
      *this, std::move(socket), listener.secure ? tls_ : nullptr, admitted));
  ++(admitted ? admitted_ : refused_);
  scoreboard_.gauges().connections.set(admitted_);
  // Once a client has reset its connection, the kernel no longer names it.
  if (is_logging()) std::ignore = connection.socket().endpoints();
  if (expects_proxy_headers_ &&
      any_contains(settings_.trusted_proxies, connection.socket().endpoints().remote.address)) {
    connection.socket().expect_proxy_header();
  }
  if (draining_) connection.hurry();
}

Connection& HttpServer::adopt(std::unique_ptr<Connection> connection) {
  const auto position = connections_.insert(connections_.end(), std::move(connection));
  (*position)->position_ = position;
  return **position;
}

void HttpServer::replace(Connection& old, std::unique_ptr<Connection> successor) {
  adopt(std::move(successor));
  note_closed(old);
}

unsigned HttpServer::capacity() const {
  const auto without = [](unsigned all, unsigned part) { return all - std::min(all, part); };
  const unsigned most = limit_or_all(max_connections_);
  const unsigned subscribers = subscribers_.places_in_use();
  // A request that waits is reckoned with two descriptors.
  const unsigned spare_sockets = without(without(sockets_max_, most), subscribers / 2);
  const unsigned wanted = most + std::min(count_waiting_(), spare_sockets);
  return subscribers == 0 ? wanted : std::min(wanted, without(descriptors_max_, subscribers));
}

bool HttpServer::is_crowded() const {
  return count_waiting_() > 0 && admitted_ + max_connections_ / 8 > capacity();
}

bool HttpServer::make_room() {
  Connection* idlest = idle_.front();
  if (idlest == nullptr || now() - idlest->idle_since() <= kEvictableAfter) return false;
  idlest->evict();
  return true;
}

bool HttpServer::claim_body_place() {
  if (body_places_ >= limit_or_all(max_connections_)) return false;
  ++body_places_;
  return true;
}

void HttpServer::free_body_place() {
  --body_places_;
  if (draining_) tidy_.schedule();
}

void HttpServer::take_over_upload(Exchange& exchange, Upload& upload) {
  if (claim_body_place()) abandoned_uploads_.emplace(*this, exchange, upload);
}

void HttpServer::discard(AbandonedUpload& upload) {
  abandoned_uploads_.discard(upload);
  free_body_place();
}

bool HttpServer::is_logging() const { return access_log_ != nullptr; }

void HttpServer::believe_proxy(Exchange& exchange) const {
  const auto& trusted = settings_.trusted_proxies;
  if (trusted.empty() || exchange.record().forwarded) return;
  const Endpoints& socket = exchange.socket_endpoints();
  if (!any_contains(trusted, socket.remote.address)) return;
  Forwarded said = read_forwarded(exchange.request(), trusted, settings_.proxy_header);
  if (said.address.empty() && !said.secure) return;

  auto endpoints = std::make_unique<Endpoints>(socket);
  if (!said.address.empty()) endpoints->remote = {std::move(said.address), said.port};
  if (said.secure) {
    endpoints->secure = *said.secure;
    endpoints->local.port = port_of(exchange.request().host).value_or(*said.secure ? 443 : 80);
  }
  exchange.record().forwarded = std::move(endpoints);
}

Screening HttpServer::screen(Exchange& exchange, const std::weak_ptr<Retry>& retry) const {
  believe_proxy(exchange);
  // Its site might ask for a password, which must not travel in the clear.
  if (domains_ != nullptr && domains_->redirects(exchange)) return Screening::kPassed;
  return handler_.screen(exchange, retry);
}

void HttpServer::handle(Exchange& exchange) const {
  believe_proxy(exchange);
  if (domains_ == nullptr || !domains_->answer(exchange)) handler_.handle(exchange);
}

std::string_view HttpServer::label_of(Exchange& exchange) const {
  const RequestRecord& record = exchange.record();
  if (record.is_open() && record.application == kNoApplication) handler_.attribute(exchange);
  return handler_.label_of(record);
}

void HttpServer::count_answer(RequestRecord& record) const {
  if (!record.is_open() || std::exchange(record.is_counted, true)) return;
  scoreboard_.count_request(record, now());
}

void HttpServer::close_record(Exchange& exchange, std::uint64_t unsent_bytes) const {
  RequestRecord& record = exchange.record();
  if (!record.is_open()) return;
  if (record.application == kNoApplication) handler_.attribute(exchange);
  count_answer(record);
  record.body_bytes -= std::min(record.body_bytes, unsent_bytes);
  counters().body_bytes.add(record.body_bytes);
  if (is_logging() && record.is_logged) {
    believe_proxy(exchange);  // A request that was refused as it came has not been handled.
    access_log_->add(exchange);
  }
  record = {};
}

void HttpServer::close_records() {
  for (const auto& connection : connections_) connection->close_records();
}

void HttpServer::give_place(Connection& connection) {
  free_place(connection);
  connection.admitted_ = connection.has_place_ = true;
  scoreboard_.gauges().connections.set(++admitted_);
}

void HttpServer::free_place(Connection& connection) {
  if (!std::exchange(connection.has_place_, false)) return;
  connection.idle_link_.unlink();
  --(connection.admitted_ ? admitted_ : refused_);
  scoreboard_.gauges().connections.set(admitted_);
}

void HttpServer::note_closed(Connection& connection) {
  if (connection.position_ == connections_.end()) return;
  closed_.splice(closed_.end(), connections_,
                 std::exchange(connection.position_, connections_.end()));
  tidy_.schedule();
}

void HttpServer::drain(std::function<void()> on_accepting_ended, std::function<void()> on_drained) {
  draining_ = true;
  on_accepting_ended_ = std::move(on_accepting_ended);
  on_drained_ = std::move(on_drained);
  for (Listener& listener : listeners_) {
    listener.accept.stop();
    listener.retry.cancel();
  }
  for (const auto& connection : connections_) connection->hurry();
  subscribers_.drain();
  tidy_.schedule();
}

void HttpServer::tidy() {
  closed_.clear();
  if (!draining_) return;
  if (std::ranges::any_of(listeners_, [](const Listener& one) { return one.accept.active(); }))
    return;
  for (const Listener& listener : listeners_) accept_queued(listener);
  listeners_.clear();
  if (on_accepting_ended_) std::exchange(on_accepting_ended_, nullptr)();
  if (on_drained_ && connections_.empty() && body_places_ == 0) {
    std::exchange(on_drained_, nullptr)();
  }
}

std::string_view HttpServer::date() {
  if (const std::time_t time = std::time(nullptr); time != date_time_) {
    date_time_ = time;
    date_ = format_http_date(time);
  }
  return date_;
}

}  // namespace velocity
