#include "instances/supervisor/zygote_keeper.h"

#include "core/base/log.h"

namespace velocity {
namespace {

// While the old generation serves. The fix may be in a file that it does not watch.
constexpr Duration kRetryDelayMin = std::chrono::milliseconds{250};
constexpr Duration kRetryDelayMax = std::chrono::seconds{8};
constexpr Duration kFailureLogInterval = std::chrono::seconds{10};

}  // namespace

ZygoteKeeper::ZygoteKeeper(uring::Loop& loop, Children& children, const Plan& plan, Owner& owner)
    : loop_{loop},
      children_{children},
      config_{plan.zygote},
      is_single_use_{!plan.instance.settings.zygote},
      learns_{config_.warmup && config_.warmup.notes == WarmupConfig::Notes::kSampled},
      owner_{owner},
      master_{loop, children},
      start_{loop, [this] { start(); }},
      start_limit_{loop,
                   [this] {
                     attempt_.is_late = true;
                     if (starting_->pid() == 0) master_.discard();
                     starting_->kill();
                   }},
      round_{loop, [this] { begin_round(); }} {
  start_within(Duration::zero());
}

void ZygoteKeeper::inherit_lessons(const ZygoteKeeper& predecessor) {
  if (learns_) learner_ = predecessor.learner_.successor();
}

// Starts

void ZygoteKeeper::start_within(Duration delay) {
  if (starting_) return;
  start_at_ = std::min(start_at_, loop_.now() + delay);
  start_.set(start_at_);
}

void ZygoteKeeper::start() {
  start_at_ = kNever;
  causes_.clear();
  earlier_.remove_if([](const auto& zygote) { return !zygote->running(); });
  attempt_ = {.config = config_, .checks_apcu = suspects_apcu_};
  WarmupConfig& warmup = attempt_.config.warmup;
  warmup.learned_classes = learner_.lessons(Note::Kind::kClass);
  warmup.learned_patterns = learner_.lessons(Note::Kind::kPattern);
  if (learns_) {
    warmup.notes =
        learner_.has_settled() ? WarmupConfig::Notes::kNone : WarmupConfig::Notes::kSampled;
  }

  const std::uint32_t number = ++starts_;
  auto started = master_.start_zygote(
      attempt_.config,
      {.on_message = [this, number](const control::Message& message,
                                    PacketFds&) { hear(number, message); },
       .on_end = [this, number](const std::string& why) { on_end(number, why); }},
      {.checks_apcu = attempt_.checks_apcu ? 1U : 0U});
  if (!started) return on_start_failed(started.error().message);
  starting_ = std::move(*started);
  start_limit_.set(deadline_after(loop_.now(), start_limit(config_)));
}

void ZygoteKeeper::hear(std::uint32_t start_number, const control::Message& message) {
  if (const auto* report = std::get_if<control::Outdated>(&message)) {
    return on_outdated(start_number, *report);
  }
  if (start_number != starts_ || !starting_) return;
  if (const auto* ready = std::get_if<control::ZygoteReady>(&message)) {
    on_ready(*ready);
  } else if (std::holds_alternative<control::LoadingLessons>(message)) {
    attempt_.reached_lessons = true;
  } else if (std::holds_alternative<control::ApcuLocked>(message)) {
    attempt_.found_apcu_locked = attempt_.checks_apcu;
  } else if (const auto* failed = std::get_if<control::Unlearn>(&message)) {
    if (learner_.drop(failed->class_name.view())) {
      log::warning("dropping the learned class {}, which {}", failed->class_name.view(),
                   failed->reason.view());
    }
  }
}

void ZygoteKeeper::on_ready(const control::ZygoteReady& ready) {
  start_limit_.cancel();
  if (current_) {
    current_->hang_up();
    earlier_.push_back(std::move(current_));
  }
  current_ = std::move(starting_);
  generation_ = starts_;
  ++generations_;
  config_ = attempt_.config;
  if (attempt_.checks_apcu) suspects_apcu_ = false;
  learner_.on_started();
  if (std::exchange(retry_delay_, {}) != Duration::zero()) log::info("a new generation serves");
  logged_failure_.clear();
  owner_.on_generation(ready, current_->pid());
  if (is_single_use_) current_->kill();
  if (attempt_.missed) on_outdated(generation_, *attempt_.missed);
}

void ZygoteKeeper::on_end(std::uint32_t start_number, const std::string& why) {
  if (start_number == generation_) {
    if (is_single_use_) return;
    log::error("zygote {} has gone, and a new one starts: {}", current_->pid(), why);
    start_within(backoff_.next(loop_.now()));
  } else if (start_number == starts_) {
    start_limit_.cancel();
    earlier_.push_back(std::move(starting_));
    if (attempt_.found_apcu_locked) return replace_apcu();
    on_start_failed(attempt_.is_late ? fmt::format("it was not ready within {} s",
                                                   in_seconds(start_limit(config_)))
                                     : why);
  }
}

void ZygoteKeeper::replace_apcu() {
  log::error("APCu stays locked, as when a worker is killed inside it; starting with an empty one");
  master_.discard();
  start_within(Duration::zero());
}

void ZygoteKeeper::on_start_failed(const std::string& why) {
  const Learner::Retry retry = learner_.on_start_failed(attempt_.reached_lessons);
  if (retry == Learner::Retry::kWithFewer && retry_delay_ == Duration::zero()) {
    log::warning("starting again without the latest lessons, since with them {}", why);
  }
  if (retry != Learner::Retry::kNone) return start_within(Duration::zero());
  if (!current_) return owner_.on_zygote_failed(explain_failed_start(config_, why));
  retry_later(why);
}

void ZygoteKeeper::retry_later(const std::string& why) {
  const Time now = loop_.now();
  if (logged_failure_.empty() ||
      (why != logged_failure_ && now >= failure_logged_at_ + kFailureLogInterval)) {
    log::error("cannot start a new generation: {}", why);
    logged_failure_ = why;
    failure_logged_at_ = now;
  }
  retry_delay_ = std::clamp(2 * retry_delay_, kRetryDelayMin, kRetryDelayMax);
  start_within(current_->running() ? retry_delay_ : backoff_.next(now));
}

// Reasons for a new generation

void ZygoteKeeper::renew(const control::Renew& request) {
  if (request.generation != generation_) return;
  if (request.zygote_is_stuck != 0) current_->kill();
  if (request.zygote_is_stuck == 0) suspects_apcu_ = true;
  if (starting_ || start_at_ <= loop_.now() + kRetryDelayMax) return;
  log::warning("starting a new generation: {}", request.reason.view());
  start_within(backoff_.next(loop_.now()));
}

void ZygoteKeeper::on_outdated(std::uint32_t generation, const control::Outdated& report) {
  using Kind = control::Outdated::Kind;
  if (generation != generation_ || is_winding_down_) return;
  if (starting_) {
    // The new zygote sees a change for itself, but knows nothing of the old one's OPcache.
    if (report.kind == Kind::kOpcache) attempt_.missed = report;
    return;
  }
  const Time now = loop_.now();
  const std::string cause{report.cause.view()};
  if (start_at_ <= now || causes_.size() >= RenewalPace::kCausesMax || causes_.contains(cause)) {
    return;
  }

  Duration delay{};
  if (report.kind == Kind::kRewrite) {
    const RenewalPace::Verdict verdict = pace_.judge_rewrite(cause, now);
    if (verdict == RenewalPace::Verdict::kGiveUp) {
      log::warning("{} again, which starts no more generations; the warm-up should not load it",
                   cause);
    }
    if (verdict != RenewalPace::Verdict::kRenew) return;
  } else {
    delay = pace_.delay(cause, now);
  }
  causes_.insert(cause);
  if (now + delay >= start_at_) return;
  if (delay == Duration::zero()) {
    log::info("starting a new generation: {}", cause);
  } else {
    log::warning("starting a new generation in {} s, since this keeps happening: {}",
                 in_seconds(delay), cause);
  }
  logged_failure_.clear();
  start_within(delay);
}

void ZygoteKeeper::learn(const control::Notes& notes) {
  if (!learns_ || notes.generation != generation_ || starting_) return;
  learner_.hear(notes.list.view(), loop_.now());
  round_.set(learner_.round_due_at());
}

// When it has to wait, the next notes bring it back.
void ZygoteKeeper::begin_round() {
  if (starting_ || retry_delay_ != Duration::zero() || is_winding_down_) return;
  const Learner::Round round = learner_.begin_round();
  log::info("starting a new generation: learning round {} of {} adds classes: {}, patterns: {}",
            learner_.rounds(), Learner::kRoundsMax, round.classes, round.patterns);
  start_within(Duration::zero());
}

Result<> ZygoteKeeper::introduce(Subordinate& instance) {
  if (!current_ || (!current_->running() && !is_single_use_)) return {};
  auto ends = make_packet_pair();
  if (!ends) return fail(ends.error());
  if (is_single_use_) {
    single_use_.remove_if(std::mem_fn(&SingleUseZygotes::has_ended));
    single_use_.emplace_back(loop_, children_, master_, config_, std::move(ends->first),
                             std::bind_front(&ZygoteKeeper::on_outdated, this, generation_));
  } else {
    current_->send(control::Attach{generation_}, {std::move(ends->first)});
  }
  instance.send(control::Attach{generation_}, {std::move(ends->second)});
  return {};
}

}  // namespace velocity
