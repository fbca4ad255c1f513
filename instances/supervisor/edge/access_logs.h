// The supervisor's part of an edge's access logs. It opens them, so that the instances' user needs
// no right to them, and holds only the essential ones and the pipes.
#pragma once

#include <vector>

#include "instances/shared/config/access_log_table.h"
#include "instances/shared/logs/log_buffer.h"
#include "instances/supervisor/process/managed_process.h"

namespace velocity {

class AccessLogs {
 public:
  // Tries each file. Only an essential one can fail it; for any other it logs an error.
  static Result<AccessLogs> open(const EdgeConfig& config);

  [[nodiscard]] bool is_on() const { return !files_.empty(); }
  // A file that cannot be opened anew stays in use. Instances learn of it by hand_to().
  void reopen();
  // The files that it holds, and the order to reopen the rest.
  void hand_to(ManagedProcess& instance) const;
  void answer(ManagedProcess& instance, const control::OpenAccessLog& request);
  // Writes what an instance that has ended left behind. It waits at most a second for pipes.
  void rescue(const LogBuffer& buffer);

 private:
  struct File {
    Fd held;
    std::string failure;  // The last that was logged.
  };

  // A descriptor for the caller.
  Result<Fd> get(std::uint32_t file);
  Result<Fd> open_anew(std::uint32_t file);
  void report(std::uint32_t file, const Error& error);

  AccessLogTable table_;
  std::vector<File> files_;
};

}  // namespace velocity
