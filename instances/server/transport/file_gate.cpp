#include "instances/server/transport/file_gate.h"

#include <fcntl.h>
#include <sys/sendfile.h>

#include <algorithm>

namespace velocity {
namespace {

// Pages come and go in runs, so a sample stands for its neighbours.
constexpr std::uint64_t kSampleDistanceBytes = 256 * kKiB;
constexpr Duration kWindowTrustedFor = std::chrono::seconds{1};
constexpr std::size_t kWindowsMax = 16;

// False too where the file system cannot tell.
bool is_cached(const OutputQueue::FileRange& range) {
  char byte = 0;
  const iovec piece{&byte, 1};
  const auto read_at = [&](std::uint64_t offset) {
    return ::preadv2(range.fd, &piece, 1, static_cast<off_t>(range.offset + offset), RWF_NOWAIT);
  };
  for (std::uint64_t offset = 0; offset < range.length; offset += kSampleDistanceBytes) {
    if (const ssize_t got = read_at(offset); got <= 0) return got == 0;
  }
  return read_at(range.length - 1) >= 0;
}

// Sending to nowhere waits for the pages, and copies none of them.
void read_into_cache(const Fd& file, std::uint64_t from, std::uint64_t length) {
  const Fd nowhere{::open("/dev/null", O_WRONLY | O_CLOEXEC)};
  auto offset = static_cast<off_t>(from);
  ::sendfile(nowhere.borrow(), file.borrow(), &offset, length);
}

}  // namespace

std::uint64_t FileGate::admit(const OutputQueue::FileRange& range) {
  if (fetching_) return 0;
  std::erase_if(windows_, [this](const Window& one) { return loop_.now() >= one.trusted_until; });
  const auto known = std::ranges::find_if(windows_, [&](const Window& one) {
    return range.fd == one.range.fd && range.offset - one.range.offset < one.range.length;
  });
  if (known != windows_.end()) {
    return std::min(range.length, known->range.offset + known->range.length - range.offset);
  }

  // Beyond the range, since HTTP/2 asks for a file frame by frame.
  const OutputQueue::FileRange window{range.fd, range.offset, kWindowBytes};
  if (!is_cached(window)) {
    fetch(window);
    return 0;
  }
  trust(window);
  return std::min(range.length, window.length);
}

void FileGate::trust(const OutputQueue::FileRange& window) {
  if (windows_.size() == kWindowsMax) windows_.erase(windows_.begin());
  windows_.push_back({window, loop_.now() + kWindowTrustedFor});
}

// If that fails, the read that follows finds out why.
void FileGate::fetch(const OutputQueue::FileRange& window) {
  fetching_ = std::make_shared<uring::HelperThreads::Callback>([this, window] {
    trust(window);
    on_open_.schedule();
    fetching_.reset();
  });
  const auto file = std::make_shared<Fd>(::fcntl(window.fd, F_DUPFD_CLOEXEC, 0));
  helpers_.run([file, window] { read_into_cache(*file, window.offset, window.length); }, fetching_);
}

}  // namespace velocity
