// Whether a server runs is told by a lock, which the kernel drops however its holder ends.
// The number in the pid file is for other tools; nothing here acts on it.
#pragma once

#include <memory>
#include <optional>

#include "instances/supervisor/files/run_files.h"

namespace velocity {

// The supervisor's hold on a pid file. Forked children do not share it. A process loses its lock
// when it closes any descriptor of the file, so the holder must not call running_server().
class PidFile {
 public:
  // Fails if another server has it.
  static Result<std::unique_ptr<PidFile>> claim(const std::string& path);
  PidFile(RunFiles files, Fd lock) : files_{std::move(files)}, lock_{std::move(lock)} {}
  PidFile(const PidFile&) = delete;
  PidFile& operator=(const PidFile&) = delete;
  ~PidFile();

  [[nodiscard]] const RunFiles& files() const { return files_; }

 private:
  RunFiles files_;
  Fd lock_;
};

// The pid of the server that holds the lock, which is 0 if it runs in another pid namespace.
Result<std::optional<pid_t>> running_server(const RunFiles& files);
Result<> check_none_runs(const RunFiles& files);

// When no server runs: a sentence on the pid file that is left, or "" without one. It is an error
// if something else has that name, since a start would destroy it.
Result<std::string> describe_stale_pid_file(const RunFiles& files);

}  // namespace velocity
