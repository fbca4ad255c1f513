// The part of an edge that tells its instances of the applications' releases.
#include <algorithm>

#include "core/base/log.h"
#include "instances/supervisor/edge/edge.h"

namespace velocity {

std::optional<std::uint32_t> Edge::index_of(const std::string& application) const {
  const auto found = indexes_.find(application);
  return found == indexes_.end() ? std::nullopt : std::optional{found->second};
}

// An instance hears of a sleeping application only when it asks, so that such a one costs it
// nothing.
void Edge::switch_to(const std::shared_ptr<Release>& release) {
  const std::uint32_t application = indexes_.at(release->plan().name());
  const std::shared_ptr<Release> old = std::exchange(releases_[application], release);
  trials_.erase(release->id());

  for (InstanceSlot& slot : slots_) {
    if (!slot.releases) continue;
    if (slot.releases->has(*release) || !release->plan().sleeps()) {
      install_serving(slot, application);
    } else if (old && slot.releases->has(*old)) {
      slot.process->send(control::Switch{application, 0});
    }
  }
}

void Edge::install_all(InstanceSlot& slot) {
  for (std::uint32_t application = 0; const std::shared_ptr<Release>& release : releases_) {
    if (release && !release->plan().sleeps()) install_serving(slot, application);
    ++application;
  }
  for (auto& [id, trial] : trials_) install_trial(slot, trial);
}

void Edge::install_serving(InstanceSlot& slot, std::uint32_t application) {
  using enum control::Install::Start;
  const std::shared_ptr<Release>& release = releases_[application];
  if (!release) return slot.process->send(control::Unavailable{application, 0});

  const Result<> installed =
      slot.releases->install(application, release, release->plan().sleeps() ? kOnDemand : kAtOnce);
  slot.process->send(control::Switch{application, installed ? release->id() : 0});
  if (installed) return;
  const log::ApplicationScope scope{release->plan().label()};
  log::error("{}", installed.error().message);
  slot.process->send(control::Unavailable{application, 0});
}

// Trials

void Edge::begin_trial(const std::shared_ptr<Release>& release, bool checks_health) {
  using enum control::Install::Start;
  Trial& trial = trials_[release->id()] = {release, checks_health ? kOnCheckedTrial : kOnTrial};
  for (InstanceSlot& slot : slots_) {
    if (slot.releases) install_trial(slot, trial);
  }
  // An instance that is stuck would never give its verdict.
  sync();
}

void Edge::install_trial(InstanceSlot& slot, Trial& trial) {
  const std::uint32_t application = indexes_.at(trial.release->plan().name());
  if (auto installed = slot.releases->install(application, trial.release, trial.start);
      !installed) {
    trial.failure = installed.error().message;
    on_change_.schedule();
  }
}

void Edge::on_trial_ended(const InstanceSlot& slot, const control::TrialEnded& ended) {
  const auto found = trials_.find(ended.release);
  if (found == trials_.end()) return;
  Trial& trial = found->second;
  if (ended.failure.view().empty()) trial.passed.insert(slot.index);
  if (trial.failure.empty()) trial.failure = ended.failure.view();
  on_change_.schedule();
}

std::optional<Result<>> Edge::verdict_on(const Release& release) const {
  const Trial& trial = trials_.at(release.id());
  if (!trial.failure.empty()) return fail("{}", trial.failure);
  if (trial.passed.size() < slots_.size()) return std::nullopt;
  return Result<>{};
}

void Edge::abandon_trial(const Release& release) {
  if (trials_.erase(release.id()) == 0) return;
  broadcast(control::Cut{release.id(), control::Text<256>{"its deploy has failed"}});
}

// Syncs

std::uint64_t Edge::sync() {
  ++syncs_;
  for (InstanceSlot& slot : slots_) {
    if (!slot.releases) continue;
    slot.process->send(control::Sync{syncs_});
    slot.sync_limit.set(std::min(slot.sync_limit.deadline(), loop_.now() + kStuckAfter));
  }
  return syncs_;
}

void Edge::on_synced(InstanceSlot& slot, std::uint64_t number) {
  slot.synced = number;
  slot.sync_limit.set(number == syncs_ ? kNever : loop_.now() + kStuckAfter);
  on_change_.schedule();
}

bool Edge::has_synced(std::uint64_t number) const {
  return std::ranges::all_of(slots_, [number](const InstanceSlot& slot) {
    return !slot.releases || slot.synced >= number;
  });
}

}  // namespace velocity
