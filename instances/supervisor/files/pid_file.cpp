#include "instances/supervisor/files/pid_file.h"

#include <fcntl.h>

#include <array>

#include "core/base/log.h"
#include "core/base/text.h"

namespace velocity {
namespace {

constexpr std::size_t kPidFileBytesMax = 64;

std::optional<pid_t> lock_holder(const Fd& lock) {
  struct flock probe {
    .l_type = F_RDLCK
  };
  if (::fcntl(lock.borrow(), F_GETLK, &probe) != 0 || probe.l_type == F_UNLCK) return std::nullopt;
  return probe.l_pid;
}

tl::unexpected<Error> already_running(const RunFiles& files, pid_t pid) {
  return fail("a server is already running with {}, as pid {}", files.path(RunFile::kPid), pid);
}

}  // namespace

Result<std::unique_ptr<PidFile>> PidFile::claim(const std::string& path) {
  auto files = RunFiles::beside(path);
  if (!files) return fail(files.error());
  const auto stale = describe_stale_pid_file(*files);
  if (!stale) return fail(stale.error());

  // It is never removed: two servers could then each lock a file of that name.
  auto lock = files->open_own(RunFile::kLock, O_RDWR | O_CREAT, 0600);
  if (!lock) return fail(lock.error());
  struct flock whole {
    .l_type = F_WRLCK
  };
  if (::fcntl(lock->borrow(), F_SETLK, &whole) != 0) {
    const auto failure = fail_errno("cannot lock {}", files->path(RunFile::kLock));
    const std::optional<pid_t> holder = lock_holder(*lock);
    return holder ? already_running(*files, *holder) : failure;
  }

  if (!stale->empty()) log::warning("{}; replacing it", *stale);
  const auto written = files->replace(RunFile::kPid, fmt::format("{}\n", ::getpid()), 0644);
  if (!written) return fail(written.error());
  return std::make_unique<PidFile>(std::move(*files), std::move(*lock));
}

PidFile::~PidFile() {
  if (files_.open(RunFile::kSocket, O_PATH)) files_.remove(RunFile::kSocket);
  files_.remove(RunFile::kPid);
  // Left for the exit to close: `stop` takes a free lock to mean that the process has ended.
  std::ignore = lock_.release();
}

Result<std::optional<pid_t>> running_server(const RunFiles& files) {
  const auto lock = files.open(RunFile::kLock, O_RDONLY);
  if (lock) return lock_holder(*lock);
  if (lock.error().code == ENOENT) return std::nullopt;
  return fail(lock.error());
}

Result<> check_none_runs(const RunFiles& files) {
  const auto server = running_server(files);
  if (!server) return fail(server.error());
  if (const std::optional<pid_t> pid = *server) return already_running(files, *pid);
  return {};
}

Result<std::string> describe_stale_pid_file(const RunFiles& files) {
  const std::string path = files.path(RunFile::kPid);
  const auto file = files.open(RunFile::kPid, O_RDONLY);
  if (!file && file.error().code == ENOENT) return "";
  if (!file) return fail(file.error());

  std::array<char, kPidFileBytesMax + 1> bytes{};
  const ssize_t size = ::read(file->borrow(), bytes.data(), bytes.size());
  if (size < 0) return fail_errno("cannot read {}", path);
  std::string_view text{bytes.data(), static_cast<std::size_t>(size)};
  if (text.size() > kPidFileBytesMax) {
    return fail("{} is too long to be a pid file; remove it, or name another", path);
  }
  text = without_byte_order_mark(text);
  const pid_t pid = parse_number<pid_t>(trim(text, " \t\r\n")).value_or(0);
  if (pid <= 0) return fmt::format("{} is stale: it holds no process number", path);
  return fmt::format("{} is stale: pid {} is not its server", path, pid);
}

}  // namespace velocity
