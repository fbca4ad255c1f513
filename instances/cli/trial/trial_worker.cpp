#include "instances/cli/trial/trial_worker.h"

namespace velocity::trial {
namespace {

// A rewind is published in the ring and wakes nobody. Looking more often would disturb it.
constexpr Duration kPollInterval = std::chrono::milliseconds{1};

void add_notes(std::string_view list, Loads& loads) {
  while (const std::optional<Note> note = take_note(list)) {
    if (note->kind == Note::Kind::kFile) loads.files.emplace(note->text);
    if (note->kind == Note::Kind::kClass) loads.classes.emplace(note->text);
    if (note->kind == Note::Kind::kPattern) loads.patterns.emplace(note->text);
    loads.cost += note->cost;
  }
}

}  // namespace

Worker::Worker(uring::Loop& loop, WorkerEnds::Near ends, Fd lifeline, Reset reset)
    : loop_{loop},
      lifeline_{std::move(lifeline)},
      reset_{reset},
      link_{loop, *this, std::move(ends),
            reset == Reset::kExit ? WorkerLink::Lifetime::kOneRequest
                                  : WorkerLink::Lifetime::kManyRequests} {}

Result<> Worker::await_ready(pid_t pid, Time deadline) {
  link_.on_spawned(pid);
  return run_until([this] { return is_idle_; }, deadline, {"the worker did not answer in time"});
}

Result<Answer> Worker::ask(const Question& question, Duration patience) {
  if (end_) return fail(*end_);
  is_idle_ = false;
  Collector& collector = collector_.emplace(question);
  // With no limit of the link's, which would start again for each event of a stream.
  PhpRequest::Owner& owner = *this;
  link_.serve(request_.emplace(owner, collector, collector.script(), TimeLimit{}));

  if (const Result<> answered = await_answer(patience); !answered) {
    end_ = answered.error();
    link_.cut(answered.error().message);
    return fail(answered.error());
  }
  return std::move(collector.answer());
}

Result<> Worker::await_answer(Duration patience) {
  const Time deadline = Clock::now() + patience;
  const auto has_run = [this] { return is_idle_ || !collector_->outcome(); };
  const auto has_reset = [this] {
    link_.measure_rewind();
    const Answer& answer = collector_->answer();
    return reset_ != Reset::kRewind || answer.rewind || answer.retirement;
  };
  return run_until(has_run, deadline,
                   {fmt::format("the script ran for more than {} s", in_seconds(patience))})
      .and_then([this] { return collector_->outcome(); })
      .and_then(
          [&] { return run_until(has_reset, deadline, {"the worker did not rewind in time"}); });
}

Result<> Worker::run_until(const std::function<bool()>& is_done, Time deadline, Error if_late) {
  uring::Timer poll{loop_, [this] { loop_.stop(); }};
  while (!is_done()) {
    if (end_) return fail(*end_);
    if (Clock::now() > deadline) return fail(std::move(if_late));
    poll.set(Clock::now() + kPollInterval);
    loop_.run();
  }
  return {};
}

void Worker::on_finished() {
  is_idle_ = true;
  loop_.stop();
}

void Worker::on_lost() {
  if (!end_) end_ = Error{"the worker died"};
  loop_.stop();
}

void Worker::on_replaced(ReplacementReason reason, std::string_view detail,
                         std::string_view /*request_id*/) {
  if (reason != ReplacementReason::kRetired) {
    end_ = Error{fmt::format("the worker failed: {}", detail)};
  } else if (collector_) {
    collector_->answer().retirement = detail;
  }
  loop_.stop();
}

void Worker::on_notes(std::string_view list) {
  if (collector_) add_notes(list, collector_->answer().loads);
}

void Worker::on_rewound(const RewindCost& cost) { collector_->answer().rewind = cost; }

}  // namespace velocity::trial
