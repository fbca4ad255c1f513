#include "instances/server/proxy/upstream_addresses.h"

#include "core/base/text.h"

namespace velocity {
namespace {

constexpr Duration kLookupLifetime = std::chrono::seconds{1};
constexpr Duration kLookupIntervalWhileKept = std::chrono::seconds{5};
// Then the addresses from before are tried, so that a slow name server stops nothing.
constexpr Duration kLookupPatience = std::chrono::seconds{1};

// Empty for a name that has to be looked up.
std::vector<SocketAddress> fixed_addresses(const Upstream& upstream) {
  std::vector<SocketAddress> addresses;
  const auto add = [&](const Result<SocketAddress>& address) {
    if (address) addresses.push_back(*address);
  };
  if (!upstream.socket.empty()) {
    add(SocketAddress::of_path(upstream.socket));
  } else if (parse_address(upstream.host)) {
    add(SocketAddress::resolve(upstream.host, upstream.port));
  } else if (equals_ignoring_case(upstream.host, "localhost")) {
    // Node listens on only one of them, and /etc/hosts may name only the other.
    add(SocketAddress::resolve("127.0.0.1", upstream.port));
    add(SocketAddress::resolve("::1", upstream.port));
  }
  return addresses;
}

bool is_same_address(const SocketAddress& one, const SocketAddress& other) {
  return one.size == other.size && std::memcmp(one.data(), other.data(), one.size) == 0;
}

}  // namespace

UpstreamAddresses::UpstreamAddresses(uring::Loop& loop,
                                     std::optional<uring::HelperThreads>& threads,
                                     const Upstream& upstream)
    : loop_{loop}, threads_{threads}, upstream_{upstream}, patience_{loop, [this] {
                                                                       on_overdue();
                                                                     }} {
  if (auto fixed = fixed_addresses(upstream); fixed.empty()) {
    lookup_ = Lookup::kIdle;
  } else {
    list_ = std::make_shared<const std::vector<SocketAddress>>(std::move(fixed));
  }
}

bool UpstreamAddresses::await_lookup(Waiter& waiter) {
  if (lookup_ == Lookup::kIdle && loop_.now() >= looked_up_at_ + kLookupLifetime) look_up();
  if (lookup_ != Lookup::kRunning) return false;
  waiters_.push_back(waiter.link_);
  return true;
}

void UpstreamAddresses::refresh_now_and_then() {
  if (lookup_ == Lookup::kIdle && loop_.now() >= looked_up_at_ + kLookupIntervalWhileKept)
    look_up();
}

void UpstreamAddresses::look_up() {
  lookup_ = Lookup::kRunning;
  if (list_) patience_.set_in(kLookupPatience);
  if (!threads_) threads_.emplace(loop_);
  const auto found = std::make_shared<Result<std::vector<SocketAddress>>>();
  threads_->run_to_end(
      [found, &upstream = upstream_] {
        *found = SocketAddress::look_up(upstream.host, upstream.port);
      },
      [found, this] { take(std::move(*found)); });
}

void UpstreamAddresses::take(Result<std::vector<SocketAddress>> found) {
  lookup_ = Lookup::kIdle;
  looked_up_at_ = loop_.now();
  patience_.cancel();
  if (!found) {
    failure_ = "its name has no address: " + found.error().message;
  } else if (!list_ || !std::ranges::is_permutation(*list_, *found, is_same_address)) {
    list_ = std::make_shared<const std::vector<SocketAddress>>(std::move(*found));
    preferred_ = 0;
  }
  release_waiters();
}

void UpstreamAddresses::on_overdue() {
  lookup_ = Lookup::kOverdue;
  release_waiters();
}

void UpstreamAddresses::release_waiters() {
  while (Waiter* waiter = waiters_.front()) {
    waiter->stop_waiting();
    waiter->on_looked_up();
  }
}

}  // namespace velocity
