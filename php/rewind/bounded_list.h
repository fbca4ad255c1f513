// A list that never allocates, for state that must not lie in the heap that is rewound. Only the
// part that is filled becomes resident.
#pragma once

#include <array>
#include <cstddef>

namespace velocity {

template <class Item, std::size_t kCapacity>
class BoundedList {
 public:
  BoundedList() {}  // NOLINT: "= default" would let the items be zeroed.

  [[nodiscard]] bool push_back(const Item& item) {
    if (size_ == kCapacity) return false;
    items_[size_++] = item;
    return true;
  }
  void clear() { size_ = 0; }

  [[nodiscard]] bool empty() const { return size_ == 0; }
  Item& back() { return items_[size_ - 1]; }
  [[nodiscard]] const Item* begin() const { return items_.data(); }
  [[nodiscard]] const Item* end() const { return items_.data() + size_; }

 private:
  std::size_t size_ = 0;
  std::array<Item, kCapacity> items_;
};

}  // namespace velocity
