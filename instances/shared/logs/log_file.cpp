#include "instances/shared/logs/log_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstdint>
#include <thread>

#include "core/system/poll.h"

namespace velocity {
namespace {

constexpr Duration kLockRetryDelay = std::chrono::microseconds{200};

// Returns how much was written. If that is not all, errno says why. The deadline is for the first
// byte only, since half a line must be finished.
std::size_t write_patiently(int file, std::string_view bytes, Time deadline) {
  std::size_t done = 0;
  while (done < bytes.size()) {
    const ssize_t written = ::write(file, bytes.data() + done, bytes.size() - done);
    if (written > 0) {
      done += written;
    } else if (written < 0 && (errno == EAGAIN || errno == EINTR)) {
      if (wait_until_writable(file, done == 0 ? deadline : kNever)) continue;
      errno = EAGAIN;
      break;
    } else {
      break;
    }
  }
  return done;
}

}  // namespace

std::string_view first_lines(std::string_view lines, std::size_t bytes_max) {
  std::size_t last = lines.substr(0, bytes_max).rfind('\n');
  if (last == std::string_view::npos) last = lines.find('\n');
  return last == std::string_view::npos ? lines : lines.substr(0, last + 1);
}

LogFile::LogFile(Fd file) : file_{std::move(file)} {
  struct stat status {};
  is_regular_ = ::fstat(file_.borrow(), &status) == 0 && S_ISREG(status.st_mode);
}

std::size_t LogFile::line_bytes_max() const { return is_regular_ ? SIZE_MAX : PIPE_BUF; }

std::optional<LostLines> LogFile::append(std::string_view lines, Duration patience) {
  const Time deadline = Clock::now() + patience;
  if (!lock_by(deadline)) return std::nullopt;
  const std::optional<LostLines> lost = write_at_once(lines, deadline);
  std::ignore = set_lock(F_UNLCK);
  return lost;
}

std::optional<LostLines> LogFile::write_at_once(std::string_view lines, Time deadline) {
  const int file = file_.borrow();
  if (ends_in_half_line_) ends_in_half_line_ = write_patiently(file, "\n", deadline) == 0;
  const std::size_t written = ends_in_half_line_ ? 0 : write_patiently(file, lines, deadline);
  if (written == lines.size()) return LostLines{};

  const int error = errno;
  if (written == 0 && error == EAGAIN) return std::nullopt;
  const std::size_t whole = lines.substr(0, written).rfind('\n') + 1;
  if (whole < written) ends_in_half_line_ = !take_back(written - whole);
  return LostLines{static_cast<std::size_t>(std::ranges::count(lines.substr(whole), '\n')), error};
}

// The next to write may be another process, which knows nothing of the half line. The seek is for a
// standard output that was not opened for appending.
bool LogFile::take_back(std::size_t bytes) const {
  if (!is_regular_) return false;
  const off_t end = ::lseek(file_.borrow(), -static_cast<off_t>(bytes), SEEK_END);
  if (end >= 0 && ::ftruncate(file_.borrow(), end) == 0) return true;
  ::lseek(file_.borrow(), 0, SEEK_END);
  return false;
}

// Keeps the other instances from appending between a short write and take_back(). Unlike flock(),
// it tells apart processes that share one open file.
bool LogFile::lock_by(Time deadline) const {
  for (; !set_lock(F_WRLCK); std::this_thread::sleep_for(kLockRetryDelay)) {
    if (Clock::now() >= deadline) return false;
  }
  return true;
}

// False only if another process holds a lock: a file system that has none is written without.
bool LogFile::set_lock(short type) const {
  const struct flock whole_file { .l_type = type, .l_whence = SEEK_SET };
  return !is_regular_ || ::fcntl(file_.borrow(), F_SETLK, &whole_file) == 0 ||
         (errno != EAGAIN && errno != EACCES);
}

}  // namespace velocity
