// How a ProxiedRequest comes by a connection: a kept one, or a new one to each address in turn.
#include <array>

#include "instances/server/proxy/reverse_proxy.h"

namespace velocity {
namespace {

// For each address. The kernel has sent four SYNs by then.
constexpr Duration kConnectTimeMax = std::chrono::seconds{10};

// RFC 9110, section 9.2.2.
constexpr auto kIdempotentMethods =
    std::to_array<std::string_view>({"GET", "HEAD", "OPTIONS", "PUT", "DELETE"});

}  // namespace

bool ProxiedRequest::is_repeatable() const {
  return upload_ == Upload::kWhole &&
         std::ranges::count(kIdempotentMethods, client_.request().method) > 0;
}

void ProxiedRequest::connect() {
  UpstreamConnection* kept =
      proxy_.pool_.reuse(state_.kept, state_.addresses.list(), is_repeatable(), *this);
  if (kept == nullptr) return look_up_and_dial();
  proxy_.counters_.upstream_connections_reused.add();
  state_.addresses.refresh_now_and_then();
  use(*kept);
}

void ProxiedRequest::look_up_and_dial() {
  stage_ = Stage::kConnecting;
  if (!state_.addresses.await_lookup(*this)) return on_looked_up();
  timer_.set_in(std::min(kConnectTimeMax, silence_max_));
}

void ProxiedRequest::on_looked_up() {
  addresses_ = state_.addresses.list();
  if (!addresses_) return fail_with(502, state_.addresses.failure());
  first_address_ = state_.addresses.preferred();
  dial();
}

void ProxiedRequest::dial() {
  while (addresses_tried_ < addresses_->size()) {
    const std::size_t index = (first_address_ + addresses_tried_++) % addresses_->size();
    Result<Fd> socket = open_socket((*addresses_)[index]);
    if (socket) return use(proxy_.pool_.adopt(std::move(*socket), addresses_, *this));
    if (connect_failure_.empty()) connect_failure_ = socket.error().message;
  }
  fail_with(502, "cannot connect: " + connect_failure_);
}

// An instance is in the groups of all applications, and one of them could put a link to another's
// socket in the place of its own. So it connects to the very file that has been checked.
Result<Fd> ProxiedRequest::open_socket(const SocketAddress& address) const {
  if (!address.is_unix() || !proxy_.config_.isolates) return proxy_.dialer_.dial(address);
  const std::shared_ptr<SocketFinder> find = socket_finder_.lock();
  if (!find) return fail("a deploy has replaced the request's release");
  const Result<Fd> file = (*find)(state_.upstream.socket);
  if (!file) return fail(file.error());

  Result<Fd> socket =
      SocketAddress::of_path(fmt::format("/proc/self/fd/{}", file->borrow()))
          .and_then([&](const SocketAddress& checked) { return proxy_.dialer_.dial(checked); });
  if (socket || socket.error().code != EACCES) return socket;
  return fail("the server's own user needs chmod g+w for the socket");
}

void ProxiedRequest::on_connect_failed(int error) {
  close_connection();
  if (error == ETIMEDOUT && addresses_tried_ == addresses_->size())
    return fail_with(504, "cannot connect: it does not answer");
  if (connect_failure_.empty()) connect_failure_ = std::strerror(error);
  dial();
}

void ProxiedRequest::use(UpstreamConnection& connection) {
  connection_ = &connection;
  file_offset_ = 0;
  connection.parser().begin(client_.request().method == "HEAD");
  connection.write({head_, upload_ == Upload::kWhole ? client_.body().bytes : ""});
  timer_.set_in(std::min(kConnectTimeMax, silence_max_));
}

void ProxiedRequest::close_connection() {
  if (connection_ != nullptr) std::exchange(connection_, nullptr)->close();
}

}  // namespace velocity
