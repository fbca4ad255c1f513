#include "instances/supervisor/files/access_log_file.h"

#include <fcntl.h>
#include <poll.h>

#include <algorithm>
#include <climits>

#include "core/base/log.h"
#include "core/system/files.h"
#include "instances/shared/logs/log_file.h"
#include "instances/supervisor/files/guarded_path.h"

namespace velocity {
namespace {

constexpr int kAppending = O_APPEND | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
constexpr mode_t kAccessLogMode = 0640;
constexpr Duration kAbandonedLinesPatience = std::chrono::seconds{1};

// Such as /dev/stdout, which cannot be opened anew if it is a socket or another user's pipe.
std::optional<int> standard_stream_at(const std::string& path) {
  if (path == "-") return STDOUT_FILENO;
  struct stat named {};
  if (::stat(path.c_str(), &named) != 0) return std::nullopt;
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
    struct stat own {};
    if (::fstat(stream, &own) == 0 && own.st_dev == named.st_dev && own.st_ino == named.st_ino) {
      return stream;
    }
  }
  return std::nullopt;
}

Result<Fd> open_for_appending(const std::filesystem::path& path) {
  if (const auto stream = standard_stream_at(path)) {
    Fd copy{::fcntl(*stream, F_DUPFD_CLOEXEC, 0)};
    if (!copy) return fail_errno("cannot copy its descriptor");
    return copy;
  }
  const auto directory = open_guarded_directory(path.parent_path(), IfMissing::kCreate);
  if (!directory) return fail(directory.error());
  Fd file{::openat(directory->fd.borrow(), path.filename().c_str(),
                   O_WRONLY | O_CREAT | O_EXCL | kAppending, kAccessLogMode)};
  if (file) return file;
  if (errno != EEXIST) return fail_errno("cannot create it");

  const auto existing = open_guarded_file(path);
  if (!existing) return fail(existing.error());
  // As its own reader, the server lets a named pipe's real one start late and restart.
  const int access = S_ISFIFO(existing->status.st_mode) ? O_RDWR : O_WRONLY;
  file = Fd{::open(existing->path().c_str(), access | kAppending)};
  if (!file) return fail_errno("cannot write to it");
  return file;
}

bool has_room_by(const Fd& file, Time deadline) {
  const auto left_ms = (deadline - Clock::now()) / std::chrono::milliseconds{1};
  pollfd room{file.borrow(), POLLOUT};
  return left_ms > 0 && ::poll(&room, 1, static_cast<int>(left_ms)) > 0;
}

}  // namespace

std::string access_log_path(const LogSettings& settings) {
  if (settings.access_log.value_or("true") != "true") return *settings.access_log;
  if (!settings.log_dir.empty()) return settings.log_dir + "/access.log";
  return settings.access_log ? "-" : "";
}

Result<Fd> open_access_log(const std::string& path) {
  if (path.empty()) return Fd{};
  auto file = open_for_appending(path);
  if (!file) return fail("cannot open the access log {}: {}", path, file.error().message);
  return file;
}

void write_abandoned_lines(const LogBuffer& buffer, const Fd& file) {
  const std::string lines = buffer.unwritten();
  const Time deadline = Clock::now() + kAbandonedLinesPatience;
  for (std::string_view rest = lines; !rest.empty();) {
    const std::string_view piece = first_lines(rest, PIPE_BUF);
    if (!has_room_by(file, deadline) || !write_all(file.borrow(), piece)) {
      return log::warning("the access log has lost the last {} lines of an instance",
                          std::ranges::count(rest, '\n'));
    }
    rest.remove_prefix(piece.size());
  }
}

}  // namespace velocity
