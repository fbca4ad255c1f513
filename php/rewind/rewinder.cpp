#include "php/rewind/rewinder.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/single_threaded.h>

#include "core/base/units.h"
#include "php/rewind/chunks.h"
#include "php/rewind/tasks.h"

namespace velocity {
namespace {

constexpr unsigned kRewindsPerReview = 64;
constexpr std::size_t kNeedlessPagesKept = 64;
// A request with more faults than this gives its memory back, unless another did as much lately.
constexpr long kSurgeFaults = 512;
constexpr unsigned kRewindsAfterSurge = 16;
constexpr std::size_t kStackBytesReleased = 8 * kMiB;

// The range starts below the stack, which the kernel reports, but it releases the rest.
[[gnu::noinline]] void release_unused_stack() {
  const auto frame = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
  const std::uintptr_t end = frame / kPageBytes * kPageBytes - kPageBytes;
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  ::madvise(reinterpret_cast<void*>(end - kStackBytesReleased), kStackBytesReleased, MADV_DONTNEED);
}

}  // namespace

Result<> Rewinder::start(std::span<const WarmFile> warm_files) {
  // The zygote has written to its own memory since the snapshot, and so does what follows.
  drop_memory();
  threads_ = Fd{::open("/proc/self/task", O_PATH | O_CLOEXEC)};
  if (!threads_) return fail_errno("cannot open /proc/self/task");
  own_threads_ = count_threads(threads_.borrow());
  if (auto opened = pages_.open(); !opened) return opened;
  if (auto recorded = address_space_.record(); !recorded) return recorded;
  if (auto recorded = descriptors_.record(warm_files); !recorded) return recorded;
  if (!descriptors_.restore()) return fail_errno("cannot reopen a file of the warm-up");
  shrink();
  return {};
}

std::string_view Rewinder::rewind() {
  // glibc clears this for good at the first thread, which spares most requests a system call.
  const bool has_had_threads = __libc_single_threaded == 0;
  if (has_had_threads && has_other_threads(threads_.borrow(), own_threads_))
    return "the request left a thread running";
  if (!descriptors_.restore()) return "a file that the warm-up left open cannot be opened again";

  // No later request has a handle to wait for one with, and its faults count only once it is
  // reaped.
  const bool had_child = has_child();
  if (had_child) reap_children();
  const long faults = count_faults();
  const bool has_faulted = faults != faults_ || had_child;
  if ((has_faulted || address_space_.has_changed_size()) && !address_space_.restore()) {
    return "the request unmapped memory that the warm-up left";
  }
  restore_memory(faults, has_faulted);
  return {};
}

void Rewinder::restore_memory(long faults, bool must_scan) {
  ++rewinds_;
  scratch_needed_ = std::max(scratch_needed_, chunks::scratch_peak());
  const bool is_listed = !must_scan || pages_.scan();
  restored_pages_ = pages_.count();
  if (!is_listed || is_first_surge(faults) || (rewinds_ % kRewindsPerReview == 0 && !review())) {
    return drop_memory();
  }
  pages_.restore();
  // Reading pristine pages for the first time faults too.
  if (must_scan) faults_ = count_faults();
}

bool Rewinder::is_first_surge(long faults) {
  if (faults - faults_ <= kSurgeFaults) return false;
  return rewinds_ > std::exchange(surge_is_recent_until_, rewinds_ + kRewindsAfterSurge);
}

// The list is the union of all requests so far. False when most of it is copied for nothing.
bool Rewinder::review() {
  chunks::release_scratch(std::exchange(scratch_needed_, 0));
  return pages_.count() <= 2 * pages_.count_changed() + kNeedlessPagesKept;
}

void Rewinder::drop_memory() {
  // Before, since putting the thread's id back is a fault that the next rewind must see.
  faults_ = count_faults();
  release_unused_stack();
  pages_.drop();
  chunks::release_scratch(0);
}

void Rewinder::shrink() {
  drop_memory();
  ::madvise(snapshot_.pristine().begin, snapshot_.pristine().bytes(), MADV_DONTNEED);
}

}  // namespace velocity
