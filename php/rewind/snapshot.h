// A copy of all of this process's private writable memory but its stack, in a sealed memfd. Each
// region is mapped back over itself, so a page that was written since is one that has stopped
// being file-backed.
//
// The snapshot lies in the memory that it holds and never changes, so it can be read while that
// memory is being restored.
#pragma once

#include <span>
#include <vector>

#include "php/rewind/mappings.h"

namespace velocity {

class Snapshot {
 public:
  struct Region : MemoryRange {
    int protection;
    std::size_t offset;  // In the memfd.
  };

  // Before PHP starts: malloc keeps one heap that only grows, and the environment moves into it.
  static void prepare_process();
  // Once, with one thread. The process must end after a failure.
  static Result<> take();
  // Null until it is taken.
  static const Snapshot* taken();
  static bool holds(const void* address, std::size_t bytes);

  [[nodiscard]] std::span<const Region> regions() const { return regions_; }
  [[nodiscard]] const MemoryRange& pristine() const { return pristine_; }
  [[nodiscard]] char* heap_end() const { return heap_end_; }
  // Where glibc caches the thread's id, which shared locks such as APCu's know their owner by.
  [[nodiscard]] pid_t* thread_id() const { return thread_id_; }

 private:
  Result<> find_regions();
  Result<> find_thread_id();
  [[nodiscard]] Result<> copy_to(int file) const;

  std::vector<Region> regions_;
  MemoryRange pristine_{};
  char* heap_end_ = nullptr;
  pid_t* thread_id_ = nullptr;
};

}  // namespace velocity
