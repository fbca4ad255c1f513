#include "instances/supervisor/edge/access_logs.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>

#include "core/base/log.h"
#include "instances/supervisor/files/access_log_file.h"

namespace velocity {
namespace {

constexpr std::ptrdiff_t kHeldLogsMax = 128;
constexpr Duration kRescuePatience = std::chrono::seconds{1};

Result<Fd> copy_of(const Fd& file) {
  Fd copy{::fcntl(file.borrow(), F_DUPFD_CLOEXEC, 0)};
  if (!copy) return fail_errno("cannot copy the descriptor of an access log");
  return copy;
}

bool is_regular(const Fd& file) {
  struct stat status {};
  return ::fstat(file.borrow(), &status) == 0 && S_ISREG(status.st_mode);
}

}  // namespace

Result<AccessLogs> AccessLogs::open(const EdgeConfig& config) {
  AccessLogs logs;
  logs.table_ = AccessLogTable{config};
  logs.files_.resize(logs.table_.files().size());
  for (std::uint32_t file = 0; file < logs.files_.size(); ++file) {
    const Result<Fd> opened = logs.open_anew(file);
    if (opened) continue;
    if (logs.table_.files()[file].is_essential) return fail(opened.error());
    logs.report(file, opened.error());
  }
  return logs;
}

// A pipe that nobody holds loses what is in it, and its reader sees the end.
Result<Fd> AccessLogs::open_anew(std::uint32_t file) {
  const AccessLogTable::File& named = table_.files()[file];
  File& its = files_[file];
  Result<Fd> opened = open_access_log(named.path);
  if (!opened) return opened;

  const auto is_held = [](const File& each) { return static_cast<bool>(each.held); };
  const bool is_to_hold = named.is_essential || !is_regular(*opened);
  if (is_to_hold && !its.held && std::ranges::count_if(files_, is_held) >= kHeldLogsMax) {
    return fail(Error{fmt::format("cannot open the access log {}: at most {} can be pipes",
                                  named.path, kHeldLogsMax),
                      EMFILE});
  }
  its = {};
  if (!is_to_hold) return opened;
  its.held = std::move(*opened);
  return copy_of(its.held);
}

Result<Fd> AccessLogs::get(std::uint32_t file) {
  Result<Fd> opened = files_[file].held ? copy_of(files_[file].held) : open_anew(file);
  if (!opened) report(file, opened.error());
  return opened;
}

void AccessLogs::report(std::uint32_t file, const Error& error) {
  if (std::exchange(files_[file].failure, error.message) == error.message) return;
  const log::ApplicationScope scope{table_.files()[file].application};
  log::error("{}; it is tried again while requests come", error.message);
}

void AccessLogs::reopen() {
  for (std::uint32_t file = 0; file < files_.size(); ++file) {
    if (!files_[file].held) continue;
    const log::ApplicationScope scope{table_.files()[file].application};
    if (const Result<Fd> opened = open_anew(file); !opened)
      log::error("{}; the old file stays in use", opened.error().message);
  }
}

void AccessLogs::hand_to(ManagedProcess& instance) const {
  for (std::uint32_t file = 0; file < files_.size(); ++file) {
    if (!files_[file].held) continue;
    if (Result<Fd> copy = copy_of(files_[file].held))
      instance.send(control::AccessLogFile{file}, {std::move(*copy)});
  }
  if (is_on()) instance.send(control::ReopenAccessLogs{});
}

void AccessLogs::answer(ManagedProcess& instance, const control::OpenAccessLog& request) {
  if (request.file >= files_.size()) return;
  Result<Fd> opened = get(request.file);
  if (opened) return instance.send(control::AccessLogFile{request.file}, {std::move(*opened)});
  const int code = opened.error().code;
  instance.send(control::AccessLogFile{request.file, code != 0 ? code : EACCES});
}

void AccessLogs::rescue(const LogBuffer& buffer) {
  const Time deadline = Clock::now() + kRescuePatience;
  for (const auto& [file, lines] : buffer.unwritten()) {
    if (file >= files_.size()) continue;
    const Result<Fd> opened = get(file);
    const std::string_view lost = opened ? write_lines_by(*opened, lines, deadline) : lines;
    if (lost.empty()) continue;
    const log::ApplicationScope scope{table_.files()[file].application};
    log::warning("{} has lost the last {} lines of an instance", table_.describe(file),
                 std::ranges::count(lost, '\n'));
  }
}

}  // namespace velocity
