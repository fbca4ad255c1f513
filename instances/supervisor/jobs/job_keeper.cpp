#include "instances/supervisor/jobs/job_keeper.h"

#include <algorithm>

#include "core/base/log.h"
#include "core/system/process.h"

namespace velocity {

JobKeeper::Slot::Slot(JobKeeper& keeper)
    : process{keeper.loop_, keeper.children_, "job " + keeper.job_.script.name,
              [this, &keeper](int wait_status) { keeper.conclude(*this, wait_status); }},
      delay{keeper.loop_, [this, &keeper] {
              is_due = true;
              keeper.start_due();
            }} {}

void JobKeeper::run(const CommandLinePhp& php, const JobSettings& job) {
  stop();
  if (job.script.path != job_.script.path || job.script.program != job_.script.program ||
      job.script.arguments != job_.script.arguments || job.count != job_.count) {
    for (Slot& slot : slots_) slot.has_retired = false;
  }
  php_ = php;
  job_ = job;
  const log::ApplicationScope scope{php_.application};
  row_->count.set(job.count);
  while (slots_.size() < job.count) slots_.emplace_back(*this);
  for (unsigned index = 0; index < job.count; ++index) {
    Slot& slot = slots_[index];
    slot.is_due = !slot.has_retired;
    if (slot.has_retired) {
      log::info("{} (pid {}) exited with code {}, and is not started again", slot.process.label(),
                slot.pid, RestartPolicy::kExitStop);
    }
  }
  start_due();
}

void JobKeeper::stop(int signal_number) {
  row_->count.set(0);
  for (Slot& slot : slots_) {
    slot.is_due = false;
    slot.delay.cancel();
    slot.policy = {};
    slot.process.stop(signal_number);
  }
}

void JobKeeper::signal(int number) const {
  for (const Slot& slot : slots_) slot.process.signal(number);
}

bool JobKeeper::ended() const {
  return std::ranges::none_of(slots_, [](const Slot& slot) {
    return slot.process.running() || slot.is_due || slot.delay.deadline() != kNever;
  });
}

std::size_t JobKeeper::running() const {
  return std::ranges::count_if(slots_, [](const Slot& slot) { return slot.process.running(); });
}

void JobKeeper::start_due() {
  for (Slot& slot : slots_) {
    if (slot.is_due && !slot.process.running() && running() < job_.count) start(slot);
  }
  row_->running.set(running());
}

void JobKeeper::start(Slot& slot) {
  const log::ApplicationScope scope{php_.application};
  slot.is_due = false;
  slot.started_at = Clock::now();
  if (auto started = slot.process.start(php_, job_.script); !started) {
    const Duration delay = slot.policy.delay_after_failed_start();
    log::error("{}: {}; trying again in {} s", slot.process.label(), started.error().message,
               in_seconds(delay));
    row_->note_failure();
    slot.delay.set_in(delay);
  }
  slot.pid = slot.process.pid();
}

void JobKeeper::conclude(Slot& slot, int wait_status) {
  const log::ApplicationScope scope{php_.application};
  row_->note_exit(wait_status);
  if (slot.process.stopping()) {
    log::info("{} (pid {}) {}: told to stop, {}", slot.process.label(), slot.pid,
              describe_exit(wait_status), slot.is_due ? "restarting" : "not restarting");
  } else {
    follow_policy(slot, wait_status);
  }
  start_due();
  on_exit_.schedule();
}

void JobKeeper::follow_policy(Slot& slot, int wait_status) {
  const auto decision = slot.policy.decide(job_, wait_status, Clock::now() - slot.started_at);
  const bool has_failed = decision.reason == RestartPolicy::Reason::kUnplanned;
  log::write(has_failed ? log::Level::kWarning : log::Level::kInfo,
             fmt::format("{} (pid {}) {}: {}", slot.process.label(), slot.pid,
                         describe_exit(wait_status), decision.describe()));
  if (has_failed) row_->note_failure();
  slot.has_retired = decision.reason == RestartPolicy::Reason::kStop;
  if (slot.has_retired) return;
  row_->restarts.add();
  slot.delay.set_in(decision.delay);
}

}  // namespace velocity
