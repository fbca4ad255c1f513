// What this server has yet to tell the others, in order. An envelope gets its number when it is
// first sent, and stays until it has come back from Redis, so that a new connection can repeat it.
// What must be dropped is replaced by a Loss. It has no socket and no clock.
#pragma once

#include <deque>
#include <optional>
#include <set>
#include <utility>

#include "core/base/units.h"
#include "core/push/limits.h"
#include "instances/cluster/protocol/envelope.h"

namespace velocity::cluster {

class Outbox {
 public:
  // Beyond these the oldest go. A burst that a hub's log can hold fits here too.
  static constexpr std::size_t kWaitingBytesMax = push::kLogBytes;
  static constexpr std::size_t kWaitingMax = push::kLogRecords;
  static constexpr Duration kWaitMax = std::chrono::seconds{60};
  // Sent and not yet back. Redis closes a subscriber's connection when 8 MB wait for it too long.
  static constexpr std::size_t kUnconfirmedBytesMax = kMiB;

  Outbox(std::uint64_t server, std::uint64_t last_number)
      : server_{server}, confirmed_{last_number} {}

  void add(Envelope::Body body, Time now);
  // For what never got here. An empty name stands for any application.
  void note_loss(std::string_view application) { losses_.emplace(application); }
  void drop_expired(Time now);

  // The next to send, if there is one and room for it. It is valid until confirm().
  [[nodiscard]] std::optional<std::string_view> next();
  // All up to that number have come back.
  void confirm(std::uint64_t number);
  // For a new connection.
  void rewind() { sent_ = 0; }

  [[nodiscard]] std::uint64_t last_sent() const { return confirmed_ + sent_; }
  [[nodiscard]] bool empty() const { return bytes() == 0 && losses_.empty(); }
  [[nodiscard]] std::size_t bytes() const { return waiting_bytes_ + unconfirmed_bytes_; }
  // Since the last call.
  [[nodiscard]] std::uint64_t take_dropped() { return std::exchange(dropped_, 0); }

 private:
  struct Waiting {
    std::string bytes;
    std::string application;
    Time since;
  };

  Waiting take_oldest();
  void drop_oldest();

  std::uint64_t server_;
  std::uint64_t confirmed_;
  std::deque<std::string> unconfirmed_;
  std::size_t sent_ = 0;          // How many of those, on this connection.
  std::set<std::string> losses_;  // They go before all that waits.
  std::deque<Waiting> waiting_;
  std::size_t unconfirmed_bytes_ = 0;
  std::size_t waiting_bytes_ = 0;
  std::uint64_t dropped_ = 0;
};

}  // namespace velocity::cluster
