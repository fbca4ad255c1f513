// What velocity-cluster shares with the supervisor and the instances, for as long as the server
// runs: its state, and a socket in which this server's purges wait for it. A server that is in no
// cluster has one too, so that it can join one without new instances.
#pragma once

#include <memory>
#include <span>

#include "core/purge/purge.h"
#include "core/system/shared_memory.h"
#include "instances/shared/scoreboard/figure.h"

namespace velocity {

struct ClusterRow {
  static constexpr std::size_t kOtherServersMax = 255;

  // The supervisor writes these.
  std::atomic<bool> is_on;
  SharedText<296> redis;  // Without the password.
  SharedText<64> name;

  // velocity-cluster writes these, and the supervisor while there is none.
  // On Clock. Until then, pages may be kept. It lapses by itself if that process stops.
  std::atomic<std::int64_t> lease_ns;
  Figure alive_at_ns;                                  // On Clock.
  SharedText<504> error;                               // Why it is not connected.
  std::array<Figure, kOtherServersMax> other_servers;  // As in origins. A 0 ends the list.
  Figure queued_bytes;
  Figure connections;  // How often it has connected.
  Figure sent;
  Figure received;
  Figure dropped;  // Unsent for lack of room or time, or received and of no use.

  // Anyone sets it who finds the socket full.
  std::atomic<bool> has_lost_purges;

  [[nodiscard]] bool is_connected(Time now) const {
    return now.time_since_epoch().count() < lease_ns.load();
  }
  // True while purges that other servers make may not arrive.
  [[nodiscard]] bool is_cut_off(Time now) const { return is_on.load() && !is_connected(now); }
  [[nodiscard]] std::size_t count_other_servers() const {
    return std::ranges::find(other_servers, 0U, &Figure::get) - other_servers.begin();
  }
  void lease_until(Time end) { lease_ns.store(end.time_since_epoch().count()); }
  void note_outage(std::string_view why) {
    error.set(why);
    lease_ns.store(0);
  }
};

class ClusterBoard {
 public:
  static Result<std::shared_ptr<ClusterBoard>> create();
  // These pass it to another process, as for SharedMemory, but without the reading end.
  void share(std::vector<int>& descriptors) const;
  static Result<std::shared_ptr<ClusterBoard>> receive(std::deque<Fd>& descriptors);
  void close_descriptors();

  [[nodiscard]] ClusterRow& row() const { return *reinterpret_cast<ClusterRow*>(memory_.data()); }

  // It never waits.
  void forward(std::string application, std::span<const cache::Purge> purges) const;
  // Only the supervisor has it. Each packet is a cache::PurgeMessage.
  [[nodiscard]] int reading_end() const { return reading_end_.borrow(); }

 private:
  ClusterBoard(SharedMemory memory, Fd writing_end, Fd reading_end)
      : memory_{std::move(memory)},
        writing_end_{std::move(writing_end)},
        reading_end_{std::move(reading_end)} {}

  SharedMemory memory_;
  Fd writing_end_;
  Fd reading_end_;
};

}  // namespace velocity
