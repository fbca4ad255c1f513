// Owns objects whose work ends within their own calls or callbacks, where they cannot be destroyed.
// One that is discarded lives until the end of the turn.
#pragma once

#include <list>
#include <optional>

#include "uring/loop.h"

namespace velocity::uring {

// The base of such an object.
template <class Item>
class Owned {
  template <class>
  friend class OwningList;

  std::optional<typename std::list<Item>::iterator> position_;  // Until it is discarded.
};

template <class Item>
class OwningList {
 public:
  explicit OwningList(Loop& loop) : sweep_{loop, [this] { discarded_.clear(); }} {}

  template <class... Arguments>
  Item& emplace(Arguments&&... arguments) {
    const auto position = items_.emplace(items_.end(), std::forward<Arguments>(arguments)...);
    position->position_ = position;
    return *position;
  }

  // A second call does nothing.
  void discard(Item& item) {
    if (!item.position_) return;
    discarded_.splice(discarded_.end(), items_, *item.position_);
    item.position_.reset();
    sweep_.schedule();
  }

  // The oldest first. `visit` may discard the item that it is given, and no other.
  template <class Visit>
  void for_each(Visit visit) {
    for (auto next = items_.begin(); next != items_.end();) visit(*next++);
  }

  // The discarded do not count.
  [[nodiscard]] std::size_t size() const { return items_.size(); }
  [[nodiscard]] bool empty() const { return items_.empty(); }

 private:
  std::list<Item> items_;
  std::list<Item> discarded_;
  Task sweep_;
};

}  // namespace velocity::uring
