// Runs a script, under command-line PHP or as a program, one run at a time, as a child of this
// process.
//
// A run has a process group of its own, which is killed when the script ends, when this object is
// destroyed, and when this process dies in any way.
#pragma once

#include <csignal>
#include <functional>
#include <optional>

#include "core/system/pipe.h"
#include "instances/supervisor/jobs/command_line_php.h"
#include "instances/supervisor/jobs/script_output.h"
#include "instances/supervisor/process/children.h"

namespace velocity {

class ScriptProcess {
 public:
  // May start the next run, but must not destroy this object.
  using OnExit = std::function<void(int wait_status)>;

  // `label`, such as "job mail", stands before each line of output in the log.
  ScriptProcess(uring::Loop& loop, Children& children, std::string label, OnExit on_exit);

  // What fails after the fork is told in the output, and ends the run with code 127.
  Result<> start(const CommandLinePhp& php, const BackgroundScript& script);
  // Signals the script, and kills its group once the grace has passed. Only the first call counts.
  void stop(int signal_number = SIGTERM);
  // To the script, and not to what it has started.
  void signal(int number) const;

  // From start() until `on_exit` is called.
  [[nodiscard]] bool running() const { return child_.has_value(); }
  [[nodiscard]] bool stopping() const { return stopping_; }
  [[nodiscard]] pid_t pid() const { return child_ ? child_->pid() : 0; }
  [[nodiscard]] const std::string& label() const { return label_; }

 private:
  void end_grace();
  void conclude();

  uring::Loop& loop_;
  Children& children_;
  std::string label_;
  std::string application_;  // For the log.
  OnExit on_exit_;
  Duration grace_{};
  bool stopping_ = false;
  int wait_status_ = 0;
  std::optional<ScriptOutput> output_;
  Pipe lifeline_;  // Closing it kills the group.
  std::optional<Child> child_;
  uring::Timer grace_over_;
  uring::Task conclude_;
};

}  // namespace velocity
