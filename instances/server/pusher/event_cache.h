// The last event of each cache channel. The oldest go first when it is full.
#pragma once

#include <map>

#include "core/base/intrusive_list.h"
#include "instances/server/pusher/frame.h"

namespace velocity::pusher {

class EventCache {
 public:
  struct Event {
    std::string_view channel;
    std::string data;
    SharedFrame frame;
    Time expires_at;
    ListLink<Event> link{this};
  };

  void store(std::string_view channel, std::string_view data, SharedFrame frame, Time now);
  // Valid until the next change. Null if there is none.
  [[nodiscard]] const Event* find(std::string_view channel, Time now) const;
  void clear();

 private:
  void erase(std::string_view channel);

  IntrusiveList<Event> by_age_;
  std::map<std::string, Event, std::less<>> events_;
  std::size_t bytes_ = 0;
};

}  // namespace velocity::pusher
