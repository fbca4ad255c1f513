// Keeps the processes of one job running, as their exit codes ask.
#pragma once

#include <deque>
#include <memory>

#include "core/jobs/restart_policy.h"
#include "instances/shared/scoreboard/background.h"
#include "instances/supervisor/jobs/script_process.h"

namespace velocity {

class JobKeeper {
 public:
  // `on_exit` is scheduled whenever a process has ended.
  JobKeeper(uring::Loop& loop, Children& children, std::shared_ptr<BackgroundRow> row,
            uring::Task& on_exit)
      : loop_{loop}, children_{children}, row_{std::move(row)}, on_exit_{on_exit} {}

  // Stops any processes from before. A new one starts only while fewer than `count` run.
  // One that has exited with 99 stays stopped, unless the script, its arguments or `count` change.
  void run(const CommandLinePhp& php, const JobSettings& job);
  void stop(int signal_number = SIGTERM);
  void signal(int number) const;

  // Nothing runs, and nothing will without run().
  [[nodiscard]] bool ended() const;

 private:
  // The place of one process, through its restarts.
  struct Slot {
    explicit Slot(JobKeeper& keeper);

    ScriptProcess process;
    uring::Timer delay;
    RestartPolicy policy;
    Time started_at;
    pid_t pid = 0;
    bool is_due = false;       // To start as soon as there is room.
    bool has_retired = false;  // By a planned stop.
  };

  void start_due();
  void start(Slot& slot);
  void conclude(Slot& slot, int wait_status);
  void follow_policy(Slot& slot, int wait_status);
  [[nodiscard]] std::size_t running() const;

  uring::Loop& loop_;
  Children& children_;
  std::shared_ptr<BackgroundRow> row_;
  uring::Task& on_exit_;
  CommandLinePhp php_;
  JobSettings job_;
  std::deque<Slot> slots_;
};

}  // namespace velocity
