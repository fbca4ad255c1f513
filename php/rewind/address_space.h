// A worker's mappings as they were at its start. Whatever a request maps lies in a gap between
// them. It lives on the stack, and allocates only in record().
#pragma once

#include "core/system/fd.h"
#include "php/rewind/bounded_list.h"
#include "php/rewind/snapshot.h"

namespace velocity {

class AddressSpace {
 public:
  explicit AddressSpace(const Snapshot& snapshot) : snapshot_{snapshot} {}

  // With the snapshot's memory in place.
  Result<> record();

  [[nodiscard]] bool has_changed_size() const { return read_pages() != pages_; }
  // Unmaps what is new. False when something that was recorded has gone.
  [[nodiscard]] bool restore();

 private:
  void restore_break() const;
  [[nodiscard]] std::size_t read_pages() const;

  const Snapshot& snapshot_;
  Fd statm_;
  std::size_t pages_ = 0;
  std::size_t kb_beside_stack_ = 0;
  BoundedList<MemoryRange, 512> gaps_;
};

}  // namespace velocity
