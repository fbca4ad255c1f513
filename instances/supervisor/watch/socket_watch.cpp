#include "instances/supervisor/watch/socket_watch.h"

#include <sys/stat.h>

#include <algorithm>

#include "core/base/log.h"

namespace velocity {
namespace {

constexpr Duration kLingerLimit = std::chrono::seconds{5};

Duration age_of(const ProbeSocket& socket) {
  return Clock::now() - Time{Duration{socket.since_ns}};
}

ProbeSocket entry_for(const ListedSocket& socket) {
  const Duration since = Clock::now().time_since_epoch() - socket.silence;
  return {static_cast<std::uint64_t>(since.count()), socket.port, socket.peer.port};
}

std::string describe_holder(const SocketHolder& holder) {
  if (holder.role == "listener") return "no instance has accepted it";
  if (holder.pid != 0) return fmt::format("{} {} holds it", holder.role, holder.pid);
  return holder.role == "instance" ? "an instance holds it" : "its holder was not found";
}

}  // namespace

SocketWatch::SocketWatch(bpf::Probe* probe, ListProcesses list_processes)
    : probe_{probe}, list_processes_{std::move(list_processes)} {
  struct stat network {};
  ::stat("/proc/self/ns/net", &network);
  network_namespace_ = static_cast<std::uint32_t>(network.st_ino);
}

ProbeListener SocketWatch::key_of(const TcpEndpoint& listener) const {
  ProbeListener key{network_namespace_, listener.port};
  std::ranges::copy(listener.address, key.address);
  return key;
}

void SocketWatch::follow(std::vector<TcpEndpoint> listeners) {
  if (listeners == listeners_) return;
  const std::vector<TcpEndpoint> before = std::exchange(listeners_, std::move(listeners));
  if (probe_ == nullptr) return;
  for (const TcpEndpoint& old : before) {
    if (std::ranges::count(listeners_, old) == 0) probe_->remove_listener(key_of(old));
  }
  for (const TcpEndpoint& listener : listeners_) probe_->add_listener(key_of(listener));
  // A port takes connections before its release serves.
  for (const ListedSocket& socket :
       list_and_correct_probe().value_or(std::vector<ListedSocket>{})) {
    probe_->add_socket(socket.cookie, entry_for(socket));
  }
}

// The map keeps a socket whose port is no longer followed, or whose end the tracepoint missed.
Result<std::vector<ListedSocket>> SocketWatch::list_and_correct_probe() {
  // First, so that a socket that is newer than the list stays.
  bpf::WaitingSockets stale;
  if (probe_ != nullptr) stale = probe_->waiting_sockets().value_or(stale);
  auto listed = list_close_wait(listeners_);
  if (!listed) return listed;
  for (const ListedSocket& socket : *listed) stale.erase(socket.cookie);
  for (const auto& [cookie, socket] : stale) probe_->remove_socket(cookie);
  return listed;
}

Result<bpf::WaitingSockets> SocketWatch::read_waiting() {
  if (probe_ != nullptr) {
    if (auto waiting = probe_->waiting_sockets()) return waiting;
  }
  return list_close_wait(listeners_).map([this](const std::vector<ListedSocket>& listed) {
    bpf::WaitingSockets waiting;
    for (const ListedSocket& socket : listed) {
      const auto known = waiting_.find(socket.cookie);
      if (known == waiting_.end()) ++sockets_met_;
      waiting[socket.cookie] = known == waiting_.end() ? entry_for(socket) : known->second;
    }
    return waiting;
  });
}

std::optional<CloseWaitFigures> SocketWatch::look() {
  auto waiting = read_waiting();
  if (!waiting) {
    if (!std::exchange(failure_was_logged_, true)) {
      log::warning("sockets in CLOSE-WAIT cannot be counted: {}", waiting.error().message);
    }
    return std::nullopt;
  }
  waiting_ = std::move(*waiting);
  CloseWaitFigures figures{waiting_.size(),
                           probe_ != nullptr ? probe_->totals().entered : sockets_met_};
  for (const auto& [cookie, socket] : waiting_) {
    figures.oldest = std::max(figures.oldest, age_of(socket));
  }
  return figures;
}

void SocketWatch::log_lingering() {
  std::erase_if(logged_, [this](std::uint64_t cookie) { return !waiting_.contains(cookie); });
  std::unordered_set<std::uint64_t> due;
  for (const auto& [cookie, socket] : waiting_) {
    if (age_of(socket) >= kLingerLimit && logged_.insert(cookie).second) due.insert(cookie);
  }
  if (due.empty()) return;

  auto sockets = list_and_correct_probe().value_or(std::vector<ListedSocket>{});
  std::erase_if(sockets, [&](const ListedSocket& socket) { return !due.contains(socket.cookie); });
  if (sockets.empty()) return;
  const ListedSocket& oldest = *std::ranges::min_element(
      sockets, {}, [this](const ListedSocket& socket) { return waiting_[socket.cookie].since_ns; });
  log::warning("the connection from {} to port {} has been in CLOSE-WAIT for {:.0f} s: {}{}",
               oldest.peer.text(), oldest.port, in_seconds(age_of(waiting_[oldest.cookie])),
               describe_holder(find_holders({&oldest, 1}, list_processes_()).front()),
               sockets.size() > 1 ? fmt::format(" ({} more linger)", sockets.size() - 1) : "");
}

std::vector<SocketHolder> SocketWatch::holders() const {
  if (waiting_.empty()) return {};
  const auto sockets = list_close_wait(listeners_).value_or(std::vector<ListedSocket>{});
  return tally_holders(find_holders(sockets, list_processes_()));
}

}  // namespace velocity
