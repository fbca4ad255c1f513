// The supervisor's child processes. It is a subreaper, so these include the orphans of any of
// its descendants. A pid is only ever signalled before it is reaped, so it cannot be a stranger's.
#pragma once

#include <sys/types.h>

#include <functional>
#include <unordered_map>
#include <vector>

#include "instances/supervisor/process/memory_files.h"

namespace velocity {

class Child;

class Children {
 public:
  using OnOrphanExit = std::function<void(pid_t pid, int wait_status)>;

  explicit Children(OnOrphanExit on_orphan_exit) : on_orphan_exit_{std::move(on_orphan_exit)} {}

  // After SIGCHLD.
  void reap();
  // Whether it is a child, not yet reaped, that no Child stands for.
  [[nodiscard]] bool is_orphan(pid_t pid) const;
  // With its process group. Any other pid is ignored, and so is a process of another user.
  void kill_orphan(pid_t pid, uid_t user) const;

  // Kills and reaps every descendant.
  static void end_all();

  // Those that the supervisor started, without jobs and tasks.
  [[nodiscard]] std::vector<pid_t> pids() const;
  // Where those started from now on must send their smaps_rollup; null for nowhere.
  void collect_memory_files(MemoryFiles* files) { memory_files_ = files; }
  [[nodiscard]] MemoryFiles* memory_files() const { return memory_files_; }

 private:
  friend class Child;

  OnOrphanExit on_orphan_exit_;
  std::unordered_map<pid_t, Child*> own_;  // Null for one that nobody waits for any more.
  MemoryFiles* memory_files_ = nullptr;
};

// A process that the supervisor started. Destroying this kills it.
class Child {
 public:
  using OnExit = std::function<void(int wait_status)>;

  enum class Role { kServer, kScript };

  // `on_exit` must not destroy it.
  Child(Children& children, pid_t pid, OnExit on_exit, Role role = Role::kServer);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  [[nodiscard]] pid_t pid() const { return pid_; }
  [[nodiscard]] bool running() const { return running_; }
  void signal(int number) const;

 private:
  friend class Children;

  Children& children_;
  pid_t pid_;
  OnExit on_exit_;
  Role role_;
  bool running_ = true;
};

}  // namespace velocity
