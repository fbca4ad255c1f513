#include "instances/supervisor/edge/trial.h"

namespace velocity {

Duration trial_limit(const ZygoteConfig& config) {
  constexpr Duration kFillAndCheck = std::chrono::minutes{10};  // Tens of thousands of workers.
  return start_patience(config) + kFillAndCheck;
}

ReleaseTrial::ReleaseTrial(uring::Loop& loop, Edge& edge, std::shared_ptr<Release> release,
                           bool checks_health, uring::Task& on_change)
    : edge_{edge}, release_{std::move(release)}, limit_{loop, [this, &on_change] {
                                                          is_late_ = true;
                                                          on_change.schedule();
                                                        }} {
  release_->wake();
  edge_.begin_trial(release_, checks_health && !release_->plan().release.health.path.empty());
  limit_.set_in(trial_limit(release_->plan().zygote));
}

ReleaseTrial::~ReleaseTrial() {
  edge_.abandon_trial(*release_);
  if (release_->stage() == Release::Stage::kCandidate) release_->drain(kNever);
}

std::optional<Result<>> ReleaseTrial::verdict() const {
  if (release_->php() == Release::Php::kFailing) return fail("{}", release_->failure());
  auto verdict = edge_.verdict_on(*release_);
  if (verdict || !is_late_) return verdict;
  return fail("it was not ready within {} s", in_seconds(trial_limit(release_->plan().zygote)));
}

}  // namespace velocity
