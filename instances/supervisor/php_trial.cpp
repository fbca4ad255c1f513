#include "instances/supervisor/php_trial.h"

#include <csignal>

#include "instances/supervisor/subordinate.h"

namespace velocity {
namespace {

constexpr Duration kTrialReapInterval = std::chrono::milliseconds{10};

}  // namespace

Result<> try_starting_php(const ZygoteConfig& config) {
  auto backend = uring::make_epoll_backend();
  if (!backend) return fail(backend.error());
  uring::Loop loop{std::move(*backend)};
  std::signal(SIGCHLD, SIG_DFL);
  Children children{[](pid_t, int) {}};

  Result<> outcome = fail("PHP did not start within {} s", in_seconds(start_limit(config)));
  const auto conclude = [&](Result<> result) {
    outcome = std::move(result);
    loop.stop();
  };
  const auto zygote = Subordinate::start_zygote(
      loop, children, config,
      {.on_message =
           [&](const control::Message& message, PacketFds&) {
             if (std::holds_alternative<control::ZygoteReady>(message)) conclude({});
           },
       .on_end =
           [&](const std::string& why) { conclude(fail(explain_failed_start(config, why))); }});
  if (!zygote) return fail(zygote.error());

  // Polled, since a blocked SIGCHLD would pass to the server that starts next.
  const Time deadline = deadline_after(Clock::now(), start_limit(config));
  uring::Timer reaping{loop, [&] {
                         children.reap();
                         if (loop.now() > deadline) loop.stop();
                         reaping.set_in(kTrialReapInterval);
                       }};
  reaping.set_in(kTrialReapInterval);
  loop.run();
  return outcome;
}

}  // namespace velocity
