#include "php/rewind/dirty_pages.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include <algorithm>

namespace velocity {
namespace {

// Bits of an entry of /proc/PID/pagemap.
constexpr std::uint64_t kPresentOrSwapped = 3ULL << 62;
constexpr std::uint64_t kFileBacked = 1ULL << 61;

}  // namespace

// After a change of user, the file is root's unless the process is dumpable. That would also let
// other workers read this one's memory, so it lasts only a moment.
Result<> DirtyPages::open() {
  const bool was_dumpable = ::prctl(PR_GET_DUMPABLE) == 1;
  ::prctl(PR_SET_DUMPABLE, 1);
  pagemap_ = Fd{::open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC)};
  if (!pagemap_) return fail_errno("cannot open /proc/self/pagemap");
  ::prctl(PR_SET_DUMPABLE, was_dumpable ? 1 : 0);
  return {};
}

bool DirtyPages::scan() {
  runs_.clear();
  count_ = 0;
  return std::ranges::all_of(snapshot_.regions(), [&](const auto& region) { return scan(region); });
}

bool DirtyPages::scan(const Snapshot::Region& region) {
  std::array<std::uint64_t, 512> entries;
  for (char* page = region.begin; page < region.end;) {
    const std::size_t count = std::min(entries.size(), (region.end - page) / kPageBytes);
    const std::size_t bytes = count * sizeof entries[0];
    const auto offset = reinterpret_cast<std::uintptr_t>(page) / kPageBytes * sizeof entries[0];
    const ssize_t got =
        ::pread(pagemap_.borrow(), entries.data(), bytes, static_cast<off_t>(offset));
    if (std::cmp_not_equal(got, bytes)) return false;
    for (const std::uint64_t entry : std::span{entries}.first(count)) {
      const bool is_dirty = (entry & kPresentOrSwapped) != 0 && (entry & kFileBacked) == 0;
      if (is_dirty && !add(page, (region.offset + (page - region.begin)) / kPageBytes))
        return false;
      page += kPageBytes;
    }
  }
  return true;
}

// Neighbours in memory are neighbours in the snapshot too.
bool DirtyPages::add(char* live, std::size_t pristine_page) {
  ++count_;
  if (runs_.empty() || runs_.back().live + runs_.back().pages * kPageBytes != live) {
    return runs_.push_back({live, static_cast<std::uint32_t>(pristine_page), 1});
  }
  ++runs_.back().pages;
  return true;
}

void DirtyPages::restore() const {
  for (const Run& run : runs_) std::memcpy(run.live, pristine_of(run), run.pages * kPageBytes);
  *snapshot_.thread_id() = thread_id_;
}

void DirtyPages::drop() {
  for (const Snapshot::Region& region : snapshot_.regions()) {
    ::madvise(region.begin, region.bytes(), MADV_DONTNEED);
  }
  *snapshot_.thread_id() = thread_id_;
  runs_.clear();
  count_ = 0;
}

std::size_t DirtyPages::count_changed() const {
  std::size_t changed = 0;
  for (const Run& run : runs_) {
    for (std::size_t at = 0; at < run.pages * kPageBytes; at += kPageBytes) {
      changed += std::memcmp(run.live + at, pristine_of(run) + at, kPageBytes) != 0 ? 1 : 0;
    }
  }
  return changed;
}

}  // namespace velocity
