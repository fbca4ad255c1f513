// The snapshot's pages that this worker has written. It lives on the stack and never allocates.
#pragma once

#include <cstdint>

#include "core/system/fd.h"
#include "php/rewind/bounded_list.h"
#include "php/rewind/snapshot.h"

namespace velocity {

class DirtyPages {
 public:
  explicit DirtyPages(const Snapshot& snapshot) : snapshot_{snapshot} {}

  Result<> open();

  // A page joins the list only by a fault, so after none the last list still holds.
  // False when they cannot be listed, and must be dropped.
  [[nodiscard]] bool scan();
  // Copies them back, and leaves them private, so that the next request writes without faults.
  void restore() const;
  // Restores by giving all private pages back to the kernel. This needs no list.
  void drop();

  [[nodiscard]] std::size_t count() const { return count_; }
  // Of the listed pages, those that differ from the snapshot now.
  [[nodiscard]] std::size_t count_changed() const;

 private:
  struct Run {
    char* live;
    std::uint32_t first_pristine_page;
    std::uint32_t pages;
  };

  [[nodiscard]] bool scan(const Snapshot::Region& region);
  [[nodiscard]] bool add(char* live, std::size_t pristine_page);
  [[nodiscard]] const char* pristine_of(const Run& run) const {
    return snapshot_.pristine().begin + std::size_t{run.first_pristine_page} * kPageBytes;
  }

  const Snapshot& snapshot_;
  pid_t thread_id_ = ::gettid();
  Fd pagemap_;
  std::size_t count_ = 0;
  BoundedList<Run, 4096> runs_;
};

}  // namespace velocity
