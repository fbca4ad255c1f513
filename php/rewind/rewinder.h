// Returns a worker to the snapshot: its memory, its mappings and its descriptors.
//
// It lives on the stack, the only writable memory that is not rewound. Nothing that the worker
// allocates, or stores in a static variable, outlives a call.
#pragma once

#include "php/rewind/address_space.h"
#include "php/rewind/descriptors.h"
#include "php/rewind/dirty_pages.h"

namespace velocity {

class Rewinder {
 public:
  explicit Rewinder(const Snapshot& snapshot)
      : snapshot_{snapshot}, pages_{snapshot}, address_space_{snapshot} {}

  // In a new worker, once it has all of its own mappings and descriptors.
  Result<> start(std::span<const WarmFile> warm_files);

  // Returns why the worker must retire, when the rewind might be incomplete; else nothing.
  [[nodiscard]] std::string_view rewind();
  // Gives all private memory back to the kernel, which the next request pays for in faults.
  void shrink();

  // By the last rewind.
  [[nodiscard]] std::size_t restored_pages() const { return restored_pages_; }

 private:
  void restore_memory(long faults, bool must_scan);
  [[nodiscard]] bool is_first_surge(long faults);
  [[nodiscard]] bool review();
  void drop_memory();

  const Snapshot& snapshot_;
  Fd threads_;
  std::size_t own_threads_ = 1;  // The slow log adds one.
  long faults_ = -1;             // When the list of pages was last known to be whole.
  std::uint64_t rewinds_ = 0;
  std::uint64_t surge_is_recent_until_ = 0;
  unsigned scratch_needed_ = 0;  // Since the last review.
  std::size_t restored_pages_ = 0;
  Descriptors descriptors_;
  DirtyPages pages_;
  AddressSpace address_space_;
};

}  // namespace velocity
