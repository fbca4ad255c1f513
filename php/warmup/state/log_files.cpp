#include "php/warmup/state/log_files.h"

#include <fcntl.h>

#include <cstring>
#include <vector>

#include "core/system/fd.h"
#include "php/request/request_log.h"

namespace velocity {
namespace {

struct WarmLog : WarmFile {
  std::string path;
};

// Set once, in the zygote.
std::vector<WarmLog> warm_logs;

bool open_log(const WarmLog& log) {
  const Fd fresh{::open(log.path.c_str(), log.flags | O_CREAT, 0666)};
  if (!fresh) return false;
  if (log.offset > 0) ::lseek(fresh.borrow(), log.offset, SEEK_SET);
  return ::dup3(fresh.borrow(), log.number, log.flags & O_CLOEXEC) >= 0;
}

}  // namespace

bool is_log(const WarmFile& file) {
  return (file.flags & O_ACCMODE) == O_WRONLY || (file.flags & O_APPEND) != 0;
}

Result<WarmFile> suspend_log(const WarmFile& file, std::string path) {
  const WarmLog& log = warm_logs.emplace_back(WarmLog{file, std::move(path)});
  if (!open_log(log)) return fail_errno("left {} open, and workers cannot open it again", log.path);
  // For reading, so that writes fail in a request that could not open the log.
  const Fd placeholder{::open("/dev/null", O_RDONLY | O_CLOEXEC)};
  if (!placeholder || ::dup3(placeholder.borrow(), log.number, O_CLOEXEC) < 0) {
    return fail_errno("left {} open, and /dev/null cannot take its place", log.path);
  }
  return WarmFile{.number = log.number, .flags = O_CLOEXEC, .is_shared = true};
}

void resume_logs() {
  for (const WarmLog& log : warm_logs) {
    if (open_log(log)) continue;
    log_request_warning("cannot open {}, which the warm-up left open: {}", log.path,
                        std::strerror(errno));
  }
}

}  // namespace velocity
