#include "instances/transport/file_gate.h"

#include <fcntl.h>
#include <sys/sendfile.h>

namespace velocity {
namespace {

// Pages come and go in runs, so a sample stands for its neighbours.
constexpr std::uint64_t kSampleDistanceBytes = 256 * kKiB;
constexpr Duration kWindowTrustedFor = std::chrono::seconds{1};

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
  const bool is_in_window =
      range.fd == window_.fd && range.offset - window_.offset < window_.length;
  if (!is_in_window || loop_.now() >= trusted_until_) {
    // Beyond the range, since HTTP/2 asks for a file frame by frame.
    window_ = {range.fd, range.offset, kWindowBytes};
    trusted_until_ = loop_.now() + kWindowTrustedFor;
    if (!is_cached(window_)) {
      fetch_window();
      return 0;
    }
  }
  return std::min(range.length, window_.offset + window_.length - range.offset);
}

// If that fails, the read that follows finds out why.
void FileGate::fetch_window() {
  fetching_ = std::make_shared<uring::HelperThreads::Callback>([this] {
    trusted_until_ = loop_.now() + kWindowTrustedFor;
    on_open_.schedule();
    fetching_.reset();
  });
  const auto file = std::make_shared<Fd>(::fcntl(window_.fd, F_DUPFD_CLOEXEC, 0));
  helpers_.run([file, window = window_] { read_into_cache(*file, window.offset, window.length); },
               fetching_);
}

}  // namespace velocity
