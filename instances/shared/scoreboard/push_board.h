// The hubs' logs of one set of instances. An application keeps its logs from edge to edge, so that
// instances that drain and their successors share one hub, and its history lasts.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/push/log.h"
#include "core/system/shared_memory.h"
#include "instances/shared/scoreboard/push_layout.h"

namespace velocity {

class PushBoard {
 public:
  // `have_push` may be shorter than `applications`. `earlier` are those that are still in use, the
  // newest last.
  static Result<PushBoard> create(const std::vector<std::string>& applications,
                                  const std::vector<bool>& have_push,
                                  std::span<const PushBoard* const> earlier);

  // These pass it to another process, as for SharedMemory.
  PushLayout share(std::vector<int>& descriptors) const;
  static Result<PushBoard> receive(const PushLayout& layout, std::deque<Fd>& descriptors);

  // Null for an application without push. Only what has been written costs memory.
  [[nodiscard]] push::Logs* logs(std::size_t application) const {
    return application < places_.size() && places_[application] ? places_[application]->logs
                                                                : nullptr;
  }
  // As in the origins of this server's records.
  [[nodiscard]] std::uint64_t server() const { return server_; }

  // Call it after appending to any of the logs.
  void wake_readers() const;
  // One for each reader. It is readable from a wake_readers() until it is cleared, which must come
  // before the reading. A board without logs may give one that never wakes.
  [[nodiscard]] Result<Fd> make_wake_fd() const;
  static void clear_wake_fd(int fd);

  // Appends a record without bytes to each of Pusher's logs, and wakes the readers.
  void tell_all(push::Kind kind, const push::Origin& origin) const;

 private:
  // Of one application's logs, among those that were made together. No other ever gets it.
  struct Place {
    Place(std::shared_ptr<SharedMemory> within, std::size_t index, std::string name);
    Place(const Place&) = delete;
    Place& operator=(const Place&) = delete;
    ~Place();

    std::shared_ptr<SharedMemory> block;
    push::Logs* logs;
    std::string application;  // Only in the supervisor.
  };

  std::uint64_t server_ = 0;
  std::shared_ptr<Fd> eventfd_;
  std::vector<std::shared_ptr<Place>> places_;  // For each application, or null.
};

}  // namespace velocity
