// What a hub knows of a connection of either face.
#pragma once

#include "core/base/intrusive_list.h"
#include "instances/server/exchange/exchange.h"

namespace velocity::push {

using SharedBytes = std::shared_ptr<const FileContent>;

class Hub;

// From Hub::add() until Hub::remove(). The other calls come only within that time.
class Subscriber {
 public:
  [[nodiscard]] virtual Exchange& client() const = 0;
  // At each Hub::heartbeat_interval(). It may remove itself.
  virtual void on_heartbeat() = 0;
  // It must cut its client off, and remove itself.
  virtual void on_dropped() = 0;

 protected:
  ~Subscriber() = default;

 private:
  friend class Budget;
  friend class Hub;

  Hub* hub_ = nullptr;
  ListLink<Subscriber> hub_link_{this};
  ListLink<Subscriber> sending_link_{this};
  Time heartbeat_at_;

  ListLink<Subscriber> budget_link_{this};
  Time burst_at_;  // The turn of the loop in which it was last sent something.
  std::uint32_t burst_bytes_ = 0;
  std::uint32_t largest_burst_bytes_ = 0;  // Since its client last had nothing waiting.
  std::uint32_t queue_bytes_ = 0;          // At most what its queue takes, besides shared buffers.
  std::uint32_t subscription_bytes_ = 0;   // Beyond those that are assured.
};

}  // namespace velocity::push
