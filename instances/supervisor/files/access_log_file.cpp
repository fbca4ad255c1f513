#include "instances/supervisor/files/access_log_file.h"

#include <fcntl.h>

#include <climits>

#include "core/system/files.h"
#include "core/system/poll.h"
#include "instances/shared/logs/log_file.h"
#include "instances/supervisor/files/guarded_path.h"

namespace velocity {
namespace {

constexpr int kAppending = O_APPEND | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
constexpr mode_t kAccessLogMode = 0640;

// Such as /dev/stdout, which cannot be opened anew if it is a socket or another user's pipe.
std::optional<int> standard_stream_at(const PinnedFile& directory, const std::string& name) {
  const bool trusts_links =
      ::geteuid() != 0 ||
      (directory.status.st_uid == 0 && (directory.status.st_mode & (S_IWGRP | S_IWOTH)) == 0);
  struct stat named {};
  if (::fstatat(directory.fd.borrow(), name.c_str(), &named,
                trusts_links ? 0 : AT_SYMLINK_NOFOLLOW) != 0) {
    return std::nullopt;
  }
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
    struct stat own {};
    if (::fstat(stream, &own) == 0 && own.st_dev == named.st_dev && own.st_ino == named.st_ino) {
      return stream;
    }
  }
  return std::nullopt;
}

Result<Fd> copy_stream(int stream) {
  Fd copy{::fcntl(stream, F_DUPFD_CLOEXEC, 0)};
  if (!copy) return fail_errno("cannot copy its descriptor");
  return copy;
}

Result<Fd> open_for_appending(const std::filesystem::path& path) {
  if (path == "-" || path == "/dev/stdout") return copy_stream(STDOUT_FILENO);
  if (path == "/dev/stderr") return copy_stream(STDERR_FILENO);
  const auto directory = open_guarded_directory(path.parent_path(), IfMissing::kCreate);
  if (!directory) return fail(directory.error());
  if (const auto stream = standard_stream_at(*directory, path.filename()))
    return copy_stream(*stream);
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

}  // namespace

std::string access_log_path(const LogSettings& settings) {
  if (settings.access_log.value_or("true") != "true") return *settings.access_log;
  if (!settings.log_dir.empty()) return settings.log_dir + "/access.log";
  return settings.access_log ? "-" : "";
}

Result<Fd> open_access_log(const std::string& path) {
  return open_for_appending(path).map_error([&](const Error& error) {
    return Error{fmt::format("cannot open the access log {}: {}", path, error.message), error.code};
  });
}

std::string_view write_lines_by(const Fd& file, std::string_view lines, Time deadline) {
  while (!lines.empty()) {
    const std::string_view piece = first_lines(lines, PIPE_BUF);
    if (!wait_until_writable(file.borrow(), deadline) || !write_all(file.borrow(), piece)) break;
    lines.remove_prefix(piece.size());
  }
  return lines;
}

}  // namespace velocity
