#include "instances/cluster/protocol/peers.h"

#include <algorithm>

namespace velocity::cluster {

Peers::Arrival Peers::hear(std::uint64_t server, std::uint64_t number, bool is_heartbeat,
                           Time now) {
  const std::uint64_t before = is_heartbeat ? number : number - 1;
  auto found = known_.find(server);
  const bool joins = found == known_.end() || !found->second.is_present;
  if (found != known_.end() && !is_heartbeat && number <= found->second.number)
    return {.is_repeat = true};
  if (joins && present_.size() >= present_max_) return {.is_refused = true};

  if (found == known_.end()) {
    if (known_.size() >= kRememberedMax) forget_oldest();
    found = known_.emplace(server, Peer{before}).first;
  }
  if (joins) present_.push_back(server);
  Peer& peer = found->second;
  const bool follows_gap = before > peer.number;
  peer = {std::max(peer.number, number), now, true};
  return {.has_joined = joins, .follows_gap = follows_gap};
}

void Peers::note_gone(std::uint64_t server) {
  if (std::erase(present_, server) > 0) known_.at(server).is_present = false;
}

std::vector<std::uint64_t> Peers::silent_since(Time time) const {
  std::vector<std::uint64_t> silent = present_;
  std::erase_if(silent, [&](std::uint64_t server) { return known_.at(server).heard_at >= time; });
  return silent;
}

void Peers::forget_oldest() {
  const auto oldest = std::ranges::min_element(known_, {}, [](const auto& entry) {
    return std::pair{entry.second.is_present, entry.second.heard_at};
  });
  std::erase(present_, oldest->first);
  known_.erase(oldest);
}

}  // namespace velocity::cluster
