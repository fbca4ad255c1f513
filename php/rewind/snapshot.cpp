#include "php/rewind/snapshot.h"

#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>

#include "core/base/units.h"
#include "core/system/fd.h"
#include "php/rewind/tasks.h"

namespace velocity {
namespace {

// So that an ordinary request does not move the break. Listing the mappings fits in it too.
constexpr std::size_t kSpareHeapBytes = 4 * kMiB;
// Of glibc's thread record, which is longer than this.
constexpr std::size_t kThreadRecordBytesSearched = 1024;

Snapshot the_snapshot;

bool is_zero_page(const char* page) {
  static constexpr std::array<char, kPageBytes> kZeros{};
  return std::memcmp(page, kZeros.data(), kPageBytes) == 0;
}

// A request would scatter its blocks over the free room between older ones, and each of those pages
// would have to be restored. A block from the heap's top shows that no gap of its size is left.
void fill_malloc_gaps() {
  for (std::size_t bytes = kMiB; bytes >= sizeof(void*); bytes /= 2) {
    const void* top = static_cast<char*>(::sbrk(0)) - ::mallinfo2().keepcost;
    void* volatile block = nullptr;
    do {
      block = std::malloc(bytes);
    } while (block != nullptr && block < top);
  }
}

}  // namespace

void Snapshot::prepare_process() {
  // A block that malloc had mapped alone, or a thread's arena, would be unmapped by free().
  ::mallopt(M_MMAP_MAX, 0);
  ::mallopt(M_TRIM_THRESHOLD, -1);
  ::mallopt(M_ARENA_MAX, 1);
  // Adding a variable moves the list off the stack, to where a putenv() is undone.
  ::setenv("VELOCITY_MOVES_ENVIRON", "", 1);
  ::unsetenv("VELOCITY_MOVES_ENVIRON");
}

const Snapshot* Snapshot::taken() {
  return the_snapshot.pristine_.begin == nullptr ? nullptr : &the_snapshot;
}

bool Snapshot::holds(const void* address, std::size_t bytes) {
  char* begin = static_cast<char*>(const_cast<void*>(address));
  return std::ranges::any_of(the_snapshot.regions_, [&](const Region& region) {
    return region.overlaps({begin, begin + bytes});
  });
}

Result<> Snapshot::take() {
  if (::getpagesize() != kPageBytes) return fail("rewind needs memory pages of 4 KB");
  Snapshot& self = the_snapshot;
  fill_malloc_gaps();
  void* volatile spare = std::malloc(kSpareHeapBytes);
  std::free(spare);
  self.heap_end_ = static_cast<char*>(::sbrk(0));
  if (auto found = self.find_thread_id(); !found) return found;
  if (auto found = self.find_regions(); !found) return found;
  if (::sbrk(0) != self.heap_end_) return fail("the process has too many mappings to rewind");

  const Region& last = self.regions_.back();
  const std::size_t bytes = last.offset + last.bytes();
  const Fd file{::memfd_create("velocity-snapshot", MFD_CLOEXEC | MFD_ALLOW_SEALING)};
  if (!file || ::ftruncate(file.borrow(), static_cast<off_t>(bytes)) != 0) {
    return fail_errno("cannot make room for the snapshot");
  }
  void* pristine = ::mmap(nullptr, bytes, PROT_READ, MAP_PRIVATE, file.borrow(), 0);
  if (pristine == MAP_FAILED) return fail_errno("cannot map the snapshot");
  self.pristine_ = {static_cast<char*>(pristine), static_cast<char*>(pristine) + bytes};

  // From here to the last mmap(), nothing may write to any memory but the stack.
  const long switches = count_switches_of_other_threads();
  if (auto copied = self.copy_to(file.borrow()); !copied) return copied;
  ::fcntl(file.borrow(), F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK | F_SEAL_SEAL);
  for (const Region& region : self.regions_) {
    if (::mmap(region.begin, region.bytes(), region.protection, MAP_PRIVATE | MAP_FIXED,
               file.borrow(), static_cast<off_t>(region.offset)) == MAP_FAILED) {
      return fail_errno("cannot map the snapshot in place");
    }
  }
  if (count_switches_of_other_threads() != switches) {
    return fail(
        "a thread that one of PHP's extensions started ran during the snapshot; do without that "
        "extension, or set Q.webserver.forkPerRequest");
  }
  return {};
}

Result<> Snapshot::find_regions() {
  const auto mappings = list_mappings(Detail::kFlags);
  if (!mappings) return fail(mappings.error());
  std::size_t offset = 0;
  for (const Mapping& mapping : *mappings) {
    // What a fork wipes is the state of a random generator, which must never come back.
    if (!mapping.is_writable || mapping.is_shared || mapping.is_stack() ||
        mapping.is_wiped_on_fork) {
      continue;
    }
    const int protection = PROT_READ | PROT_WRITE | (mapping.is_executable ? PROT_EXEC : 0);
    regions_.push_back({{mapping.begin, mapping.end}, protection, offset});
    offset += mapping.bytes();
  }
  return {};
}

// glibc does not publish the record's layout. The clock's id shows whether a word is the right one.
Result<> Snapshot::find_thread_id() {
  const pid_t id = ::gettid();
  const auto clock_id = [] {
    clockid_t clock = 0;
    ::pthread_getcpuclockid(::pthread_self(), &clock);
    return clock;
  };
  const clockid_t own_clock = clock_id();
  auto* words = reinterpret_cast<pid_t*>(::pthread_self());  // NOLINT(performance-no-int-to-ptr)
  for (pid_t& word : std::span{words, kThreadRecordBytesSearched / sizeof id}) {
    if (word != id) continue;
    word = id + 1;
    const bool is_in_use = clock_id() != own_clock;
    word = id;
    if (is_in_use) thread_id_ = &word;
  }
  if (thread_id_ == nullptr) return fail("cannot find where this C library keeps the thread's id");
  return {};
}

// Pages of zeros stay holes, which cost no memory.
Result<> Snapshot::copy_to(int file) const {
  for (const Region& region : regions_) {
    for (const char* page = region.begin; page < region.end; page += kPageBytes) {
      const auto offset = static_cast<off_t>(region.offset + (page - region.begin));
      if (!is_zero_page(page) && ::pwrite(file, page, kPageBytes, offset) != kPageBytes) {
        return fail_errno("cannot write the snapshot");
      }
    }
  }
  return {};
}

}  // namespace velocity

// Stands in for glibc's. PHP's shutdown frees the warm-up's Fiber stacks and compiled expressions,
// which the next request needs again.
extern "C" int munmap(void* address, std::size_t bytes) noexcept {  // NOLINT
  if (velocity::Snapshot::holds(address, bytes)) return 0;
  return static_cast<int>(::syscall(SYS_munmap, address, bytes));
}
