// The other servers that this one has heard of, and how far it has followed each. It has no clock.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "core/base/units.h"

namespace velocity::cluster {

class Peers {
 public:
  // One that has gone may have been cut off, and may repeat itself when it is back.
  static constexpr std::size_t kRememberedMax = 4096;

  struct Arrival {
    bool is_refused = false;  // There is no room for its sender.
    bool is_repeat = false;
    bool has_joined = false;  // Its sender was not present.
    bool follows_gap = false;
  };

  explicit Peers(std::size_t present_max) : present_max_{present_max} {}

  // The number of a heartbeat is that of the envelope before it.
  Arrival hear(std::uint64_t server, std::uint64_t number, bool is_heartbeat, Time now);
  void note_gone(std::uint64_t server);

  [[nodiscard]] const std::vector<std::uint64_t>& present() const { return present_; }
  // Among those.
  [[nodiscard]] std::vector<std::uint64_t> silent_since(Time time) const;

 private:
  struct Peer {
    std::uint64_t number = 0;
    Time heard_at;
    bool is_present = false;
  };

  void forget_oldest();

  std::size_t present_max_;
  std::map<std::uint64_t, Peer> known_;
  std::vector<std::uint64_t> present_;
};

}  // namespace velocity::cluster
