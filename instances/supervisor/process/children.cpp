#include "instances/supervisor/process/children.h"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "core/system/files.h"
#include "core/system/process.h"

namespace velocity {
namespace {

bool is_child(idtype_t type, pid_t pid) {
  siginfo_t info{};
  return ::waitid(type, pid, &info, WEXITED | WNOHANG | WNOWAIT) == 0;
}

}  // namespace

void Children::reap() {
  int status = 0;
  for (pid_t pid = 0; (pid = ::waitpid(-1, &status, WNOHANG)) > 0;) {
    const auto entry = own_.extract(pid);
    if (!entry) {
      on_orphan_exit_(pid, status);
    } else if (Child* child = entry.mapped()) {
      child->running_ = false;
      child->on_exit_(status);
    }
  }
}

bool Children::is_orphan(pid_t pid) const {
  return pid > 1 && !own_.contains(pid) && is_child(P_PID, pid);
}

void Children::kill_orphan(pid_t pid, uid_t user) const {
  // The pid comes from a zygote, which has run its application's code.
  const std::string status = read_file(fmt::format("/proc/{}/status", pid)).value_or("");
  const bool is_foreign =
      ::geteuid() == 0 && status.find(fmt::format("\nUid:\t{}\t", user)) == std::string::npos;
  if (is_foreign || !is_orphan(pid)) return;
  ::kill(-pid, SIGKILL);
  ::kill(pid, SIGKILL);
}

std::vector<pid_t> Children::pids() const {
  std::vector<pid_t> pids;
  for (const auto& [pid, child] : own_) {
    if (child != nullptr && child->role_ == Child::Role::kServer) pids.push_back(pid);
  }
  return pids;
}

// The children of those that die become ours, and go in the next round.
void Children::end_all() {
  while (is_child(P_ALL, 0)) {
    std::vector<pid_t> killed = children_of(::getpid());
    std::erase_if(killed, [](pid_t pid) { return ::kill(pid, SIGKILL) != 0; });
    if (killed.empty()) return;
    for (const pid_t pid : killed) ::waitpid(pid, nullptr, 0);
  }
}

Child::Child(Children& children, pid_t pid, OnExit on_exit, Role role)
    : children_{children}, pid_{pid}, on_exit_{std::move(on_exit)}, role_{role} {
  children_.own_[pid] = this;
}

Child::~Child() {
  signal(SIGKILL);
  if (running_) children_.own_[pid_] = nullptr;
}

void Child::signal(int number) const {
  if (running_) ::kill(pid_, number);
}

}  // namespace velocity
