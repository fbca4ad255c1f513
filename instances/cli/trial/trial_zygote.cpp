#include "instances/cli/trial/trial_zygote.h"

#include <csignal>

#include "core/system/pipe.h"
#include "core/system/poll.h"

namespace velocity::trial {
namespace {

constexpr Duration kOrderPatience = std::chrono::seconds{10};
constexpr Duration kEndPatience = std::chrono::seconds{2};
constexpr Duration kReapInterval = std::chrono::milliseconds{2};

// One for all zygotes, since it reaps whichever child has ended.
Children& children() {
  static Children all{[](pid_t, int) {}};
  return all;
}

Worker::Reset reset_of(const ZygoteConfig& config) {
  if (config.fork_per_request) return Worker::Reset::kExit;
  return config.warmup ? Worker::Reset::kRewind : Worker::Reset::kNone;
}

}  // namespace

Result<std::unique_ptr<Zygote>> Zygote::start(const Program& php, const ZygoteConfig& config) {
  auto backend = uring::make_epoll_backend();
  if (!backend) return fail(backend.error());
  auto zygote = std::make_unique<Zygote>(std::move(*backend), reset_of(config));
  if (auto launched = zygote->launch(php, config); !launched) {
    return fail("cannot start PHP: {}", launched.error().message);
  }
  return zygote;
}

Result<> Zygote::launch(const Program& php, const ZygoteConfig& config) {
  std::signal(SIGCHLD, SIG_DFL);
  const auto on_message = [this](const control::Message& message, PacketFds&) {
    if (const auto* ready = std::get_if<control::ZygoteReady>(&message)) ready_ = *ready;
  };
  auto started = ManagedProcess::start_zygote(
      loop_, children(), php, config,
      {.on_message = on_message, .on_end = [this](const std::string& why) { end_ = why; }});
  if (!started) return fail(started.error());
  process_ = std::move(*started);

  const Duration patience = start_patience(config);
  run_until([this] { return ready_ || end_; }, patience);
  if (end_) return fail("{}", *end_);
  if (!ready_) return fail("it was not ready within {} s", in_seconds(patience));

  auto ends = make_packet_pair();
  if (!ends) return fail(ends.error());
  process_->send(control::Attach{}, {std::move(ends->first)});
  orders_.emplace(std::move(ends->second));
  return {};
}

// Without its channels, a zygote kills its workers, reaps them and exits.
Zygote::~Zygote() {
  if (!process_) return;
  const auto has_ended = [this] { return end_.has_value(); };
  orders_.reset();
  process_->hang_up();
  run_until(has_ended, kEndPatience);
  process_->kill();
  run_until(has_ended, kEndPatience);
}

// Polled, since a blocked SIGCHLD would pass to a server that this process starts next.
void Zygote::run_until(const std::function<bool()>& condition, Duration patience) {
  if (condition()) return;
  const Time deadline = Clock::now() + patience;
  uring::Timer reaping{loop_, [&] {
                         children().reap();
                         if (condition() || loop_.now() > deadline) loop_.stop();
                         reaping.set_in(kReapInterval);
                       }};
  reaping.set_in(kReapInterval);
  loop_.run();
}

template <class Message>
Result<Message> Zygote::await_message(Time deadline) {
  while (wait_until_readable(orders_->fd(), deadline)) {
    const auto received = orders_->receive();
    if (!received) return fail("the zygote has gone: {}", received.error().message);
    if (!*received) continue;
    if (const auto* wanted = std::get_if<Message>(&(*received)->message)) return *wanted;
  }
  return fail("the zygote did not answer within {} s", in_seconds(kOrderPatience));
}

Result<std::unique_ptr<Worker>> Zygote::spawn() {
  auto ends = WorkerEnds::make();
  if (!ends) return fail(ends.error());
  auto lifeline = make_pipe();
  if (!lifeline) return fail(lifeline.error());
  auto worker =
      std::make_unique<Worker>(loop_, std::move(ends->near), std::move(lifeline->writer), reset_);

  ordered_at_ = Clock::now();
  const Time deadline = ordered_at_ + kOrderPatience;
  orders_->send(control::Spawn{}, {std::move(ends->far_channel), std::move(ends->far_ring),
                                   std::move(lifeline->reader)});
  const auto spawned = await_message<control::Spawned>(deadline);
  if (!spawned) return fail(spawned.error());
  if (spawned->pid == 0) return fail("cannot fork a worker: {}", std::strerror(spawned->error));
  latest_worker_ = spawned->pid;
  return worker->await_ready(spawned->pid, deadline).map([&] { return std::move(worker); });
}

Result<Duration> Zygote::await_exit() {
  const Time deadline = Clock::now() + kOrderPatience;
  for (;;) {
    const auto exited = await_message<control::Exited>(deadline);
    if (!exited) return fail(exited.error());
    if (exited->pid == latest_worker_) return Clock::now() - ordered_at_;
  }
}

}  // namespace velocity::trial
