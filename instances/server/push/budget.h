// The memory that the subscribers of all an instance's hubs hold: their subscriptions, and their
// backlogs. It belongs to the instance's one thread, and must outlive every connection.
#pragma once

#include <functional>
#include <unordered_map>

#include "instances/server/push/subscriber.h"
#include "uring/loop.h"

namespace velocity::push {

class Budget {
 public:
  // `drop` is called from the loop for the largest backlogs, when all together are too large.
  Budget(uring::Loop& loop, std::function<void(Subscriber&)> drop);

  // Whether a connection's subscriptions may take that much in all. Null stands for a new one.
  [[nodiscard]] bool has_room_for_subscriptions(const Subscriber* subscriber,
                                                std::size_t bytes) const;
  void set_subscription_bytes(Subscriber& subscriber, std::size_t bytes);

  // False, with nothing written, if its own backlog is too large.
  [[nodiscard]] bool write(Subscriber& subscriber, const SharedBytes& bytes);
  // Whether the backlogs take more than half of what they may.
  [[nodiscard]] bool is_tight() const;

  void remove(Subscriber& subscriber);

 private:
  class Buffer;

  // The same bytes, counted once for as long as any queue has them.
  SharedBytes counted(const SharedBytes& bytes);
  void set_queue_bytes(Subscriber& subscriber, std::uint64_t bytes);
  void shed();

  uring::Loop& loop_;
  std::function<void(Subscriber&)> drop_;
  std::size_t subscription_bytes_ = 0;
  std::size_t buffer_bytes_ = 0;
  std::size_t queue_bytes_ = 0;  // Too high between two calls of shed(), as clients read on.
  std::unordered_map<const FileContent*, std::weak_ptr<const FileContent>> buffers_;
  IntrusiveList<Subscriber> written_;  // All that may have a backlog.
  uring::Task shedding_;
};

}  // namespace velocity::push
