#include "core/jobs/restart_policy.h"

#include <fmt/core.h>
#include <sys/wait.h>

#include <algorithm>

namespace velocity {
namespace {

using Reason = RestartPolicy::Reason;

Reason reason_for(const JobSettings& job, int wait_status) {
  if (!WIFEXITED(wait_status)) return Reason::kUnplanned;
  const int code = WEXITSTATUS(wait_status);
  if (code == RestartPolicy::kExitRestart || std::ranges::count(job.restart_on, code) > 0) {
    return Reason::kRestart;
  }
  if (code == RestartPolicy::kExitPause) return Reason::kPause;
  return code == RestartPolicy::kExitStop ? Reason::kStop : Reason::kUnplanned;
}

}  // namespace

RestartPolicy::Decision RestartPolicy::decide(const JobSettings& job, int wait_status,
                                              Duration ran_for) {
  const Reason reason = reason_for(job, wait_status);
  if (reason != Reason::kRestart || ran_for >= kPause) quick_restarts_.reset();
  if (reason == Reason::kUnplanned) return {reason, failures_.next()};
  if (reason == Reason::kPause) return {reason, kPause};
  if (reason == Reason::kStop || ran_for >= kPause) return {reason};

  const Duration rest = quick_restarts_.next();
  if (rest == Duration::zero()) return {reason};
  // It rests at least as long as it ran, and longer where several processes may loop together.
  return {Reason::kTightLoop, std::min(kPause, std::max(rest, ran_for) * job.count)};
}

std::string RestartPolicy::Decision::describe() const {
  const std::string wait = fmt::format("restarting in {:.2g} s", in_seconds(delay));
  switch (reason) {
    case Reason::kPause: return "planned pause, " + wait;
    case Reason::kRestart: return "planned restart, restarting at once";
    case Reason::kTightLoop: return "planned restart in a tight loop, " + wait;
    case Reason::kStop: return "planned stop, not restarting";
    case Reason::kUnplanned: break;
  }
  return "unplanned, " + wait;
}

}  // namespace velocity
