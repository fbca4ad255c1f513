#include "instances/supervisor/zygote/zygote_keeper.h"

#include "core/base/log.h"
#include "core/base/text.h"

namespace velocity {
namespace {

constexpr Duration kFailureLogInterval = std::chrono::seconds{10};
constexpr unsigned kLoggedDropsMax = 20;  // In each start.
constexpr std::size_t kDataFilesMax = 256;

std::string without_digits(std::string_view text) {
  std::string rest{text};
  std::erase_if(rest, [](char c) { return (c >= '0' && c <= '9') || c == '.'; });
  return rest;
}

}  // namespace

std::vector<std::string_view> report_lines(const control::WarmState& warm) {
  std::vector<std::string_view> lines;
  for (std::string_view rest = warm.report.view(); !rest.empty();) lines.push_back(take_line(rest));
  return lines;
}

ZygoteKeeper::ZygoteKeeper(uring::Loop& loop, Children& children, const Program& php,
                           ZygoteConfig config, const Options& options, Owner& owner)
    : loop_{loop},
      children_{children},
      config_{std::move(config)},
      is_single_use_{options.is_single_use},
      learns_{config_.warmup && config_.warmup.notes == WarmupConfig::Notes::kSampled},
      owner_{owner},
      master_{loop, children, php},
      store_{options.lessons_name},
      has_inherited_lessons_{learns_ && options.lessons},
      learner_{has_inherited_lessons_ ? Learner{*options.lessons} : Learner{}},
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

std::optional<Lessons> ZygoteKeeper::lessons() const {
  return learns_ && starts_ > 0 ? std::optional{learner_.proven()} : std::nullopt;
}

// Starts

void ZygoteKeeper::start_within(Duration delay) {
  if (starting_) return;
  start_at_ = std::min(start_at_, loop_.now() + delay);
  start_.set(start_at_);
}

void ZygoteKeeper::start() {
  const log::ApplicationScope scope{config_.application};
  start_at_ = kNever;
  causes_.clear();
  if (starts_ == 0 && learns_ && !has_inherited_lessons_) learner_ = Learner{store_.load()};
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
  const log::ApplicationScope scope{config_.application};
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
  } else if (const auto* refusal = std::get_if<control::Unlearn>(&message)) {
    drop_class(*refusal);
  }
}

void ZygoteKeeper::drop_class(const control::Unlearn& refusal) {
  if (!learner_.drop(refusal.class_name.view())) return;
  if (++attempt_.dropped_classes > kLoggedDropsMax) return;
  log::info("dropping the learned class {}, which {}", refusal.class_name.view(),
            refusal.reason.view());
}

void ZygoteKeeper::keep_lessons() {
  if (attempt_.dropped_classes > kLoggedDropsMax) {
    log::info("dropping {} more learned classes", attempt_.dropped_classes - kLoggedDropsMax);
  }
  learner_.on_started();
  const Lessons lessons = learner_.proven();
  config_.warmup.learned_classes = lessons.classes;
  if (learns_ && !is_winding_down_) store_.save(lessons);
}

// The release announces its first report. Timings differ from run to run, and say nothing new.
void ZygoteKeeper::log_if_changed(const control::WarmState& warm) {
  const std::string before = std::exchange(report_, without_digits(warm.report.view()));
  if (generations_ == 1 || before == report_) return;
  for (const std::string_view line : report_lines(warm)) log::info("Warm-up: {}", line);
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
  keep_lessons();
  log_if_changed(ready.warm);
  if (std::exchange(has_failed_, false)) log::info("a new generation serves");
  logged_failure_.clear();
  owner_.on_generation(ready, current_->pid());
  if (is_single_use_) current_->kill();
  if (attempt_.missed) on_outdated(generation_, *attempt_.missed);
}

void ZygoteKeeper::on_end(std::uint32_t start_number, const std::string& why) {
  const log::ApplicationScope scope{config_.application};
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
  if (retry == Learner::Retry::kWithFewer && !has_failed_) {
    log::warning("starting again without the latest lessons, since with them {}", why);
  }
  if (retry != Learner::Retry::kNone) return start_within(Duration::zero());
  if (!current_) master_.discard();  // The fix may be in php.ini, which it has read already.
  retry_later(why);
  if (!current_ || (!current_->running() && !is_single_use_))
    owner_.on_zygote_failed(explain_failed_start(config_, why));
}

void ZygoteKeeper::retry_later(const std::string& why) {
  const Time now = loop_.now();
  if (logged_failure_.empty() ||
      (why != logged_failure_ && now >= failure_logged_at_ + kFailureLogInterval)) {
    if (current_) log::error("cannot start a new generation: {}", why);  // Else the owner tells.
    logged_failure_ = why;
    failure_logged_at_ = now;
  }
  // Also while the old generation serves: the fix may be in a file that it does not watch.
  has_failed_ = true;
  start_within(backoff_.next(now));
}

// Reasons for a new generation

void ZygoteKeeper::renew(const control::Renew& request) {
  const log::ApplicationScope scope{config_.application};
  if (request.generation != generation_) return;
  if (request.zygote_is_stuck != 0) current_->kill();
  if (request.zygote_is_stuck == 0) suspects_apcu_ = true;
  if (starting_ || start_at_ <= loop_.now() + Backoff::kDelayMax) return;
  log::warning("starting a new generation: {}", request.reason.view());
  start_within(backoff_.next(loop_.now()));
}

void ZygoteKeeper::on_outdated(std::uint32_t generation, const control::Outdated& report) {
  const log::ApplicationScope scope{config_.application};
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

  const auto paced = pace(report);
  if (!paced) return;
  const Duration delay = *paced;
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

// A user's own script is a decision to run once, so its file's rewrites are ignored in the end. A
// ready warm-up must never serve old content, and can leave the file to each request.
std::optional<Duration> ZygoteKeeper::pace(const control::Outdated& report) {
  using Verdict = RenewalPace::Verdict;
  const std::string_view cause = report.cause.view();
  const std::string_view path = report.path.view();
  WarmupConfig& warmup = config_.warmup;
  const bool is_ready = is_ready_warmup(warmup.script);
  const bool can_be_data = is_ready && !path.empty() && warmup.data_files.size() < kDataFilesMax &&
                           std::ranges::count(warmup.data_files, path) == 0;

  if (report.kind != control::Outdated::Kind::kRewrite) {
    const Duration delay = pace_.delay(cause, loop_.now());
    if (delay == Duration::zero() || !can_be_data) return delay;
  } else if (const Verdict verdict = pace_.judge_rewrite(cause, loop_.now());
             verdict == Verdict::kRenew) {
    return Duration::zero();
  } else if (!is_ready) {
    if (verdict == Verdict::kGiveUp) {
      log::warning("{} again, which starts no more generations; the warm-up should not load it",
                   cause);
    }
    return std::nullopt;
  } else if (!can_be_data) {
    return pace_.delay(fmt::format("{} again", cause), loop_.now());
  }
  warmup.data_files.emplace_back(path);
  log::info("{} again, so until a reload it counts as data, which each request reads", cause);
  return Duration::zero();
}

void ZygoteKeeper::learn(const control::Notes& notes) {
  if (!learns_ || notes.generation != generation_ || starting_) return;
  learner_.hear(notes.list.view(), loop_.now());
  round_.set(learner_.round_due_at());
}

// When it has to wait, the next notes bring it back.
void ZygoteKeeper::begin_round() {
  const log::ApplicationScope scope{config_.application};
  if (starting_ || has_failed_ || is_winding_down_) return;
  const Learner::Round round = learner_.begin_round();
  log::info("starting a new generation: learning round {} of {} adds classes: {}, patterns: {}",
            learner_.rounds(), Learner::kRoundsMax, round.classes, round.patterns);
  start_within(Duration::zero());
}

Result<> ZygoteKeeper::introduce(ManagedProcess& instance, control::Attach attach) {
  if (!current_ || (!current_->running() && !is_single_use_)) return {};
  auto ends = make_packet_pair();
  if (!ends) return fail(ends.error());
  if (is_single_use_) {
    single_use_.remove_if(std::mem_fn(&SingleUseZygotes::has_ended));
    single_use_.emplace_back(loop_, children_, master_, config_, std::move(ends->first),
                             std::bind_front(&ZygoteKeeper::on_outdated, this, generation_));
  } else {
    current_->send(control::Attach{}, {std::move(ends->first)});
  }
  attach.generation = generation_;
  instance.send(attach, {std::move(ends->second)});
  return {};
}

}  // namespace velocity
