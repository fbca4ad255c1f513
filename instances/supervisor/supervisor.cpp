#include "instances/supervisor/supervisor.h"

#include <sys/prctl.h>
#include <sys/signalfd.h>

#include <csignal>

#include "core/base/log.h"
#include "instances/supervisor/release.h"

namespace velocity {
namespace {

// Instances inherit the mask, so a signal to the whole process group reaches them only as an order.
Fd take_signals() {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  std::signal(SIGCHLD, SIG_DFL);
  sigset_t taken;
  sigemptyset(&taken);
  for (const int number : {SIGCHLD, SIGTERM, SIGINT, SIGHUP}) sigaddset(&taken, number);
  ::sigprocmask(SIG_BLOCK, &taken, nullptr);
  return Fd{::signalfd(-1, &taken, SFD_NONBLOCK | SFD_CLOEXEC)};
}

class Supervisor {
 public:
  Supervisor(uring::Loop& loop, const SettingsLoader& load_settings)
      : loop_{loop},
        load_settings_{load_settings},
        children_{[this](pid_t pid, int wait_status) {
          report_orphan({pid, wait_status});
        }},
        signals_{loop, take_signals()},
        signals_readable_{loop, [this](int, std::string_view) { read_signals(); }},
        advance_{loop, [this] { advance(); }} {
    signals_readable_.watch_readable(signals_.borrow());
    advance_.schedule();
  }

  [[nodiscard]] int exit_status() const { return exit_status_; }

 private:
  using State = Release::State;

  void read_signals() {
    signalfd_siginfo signal{};
    while (::read(signals_.borrow(), &signal, sizeof signal) > 0) {
      if (signal.ssi_signo == SIGCHLD) {
        children_.reap();
      } else if (signal.ssi_signo == SIGHUP) {
        start_wanted_ = true;
      } else if (std::exchange(stopping_, true)) {
        log::warning("stopping at once");
        loop_.stop();
      } else {
        log::info("Stopping");
      }
    }
    advance_.schedule();
  }

  // It may be the worker of a zygote that died.
  void report_orphan(const control::Exited& exited) {
    for (Release* release : {starting_.get(), serving_.get(), draining_.get()}) {
      if (release != nullptr) release->broadcast(exited);
    }
  }

  void advance() {
    if (draining_ && draining_->state() == State::kEnded) draining_.reset();
    if (stopping_) return advance_stop();
    if (starting_ && starting_->state() != State::kStarting) conclude_start();
    // One old release drains at a time, and the reloads asked for meanwhile become one.
    if (start_wanted_ && !starting_ && !draining_) begin_start();
  }

  void advance_stop() {
    starting_.reset();
    if (serving_ && serving_->state() == State::kServing)
      serving_->drain(Release::Successor::kNone);
    if (!draining_ && (!serving_ || serving_->state() == State::kEnded)) loop_.stop();
  }

  void begin_start() {
    start_wanted_ = false;
    if (serving_) log::info("Reloading");
    auto plan = load_settings_().and_then([&](Settings settings) {
      return make_plan(std::move(settings), serving_ ? &serving_->plan() : nullptr);
    });
    if (!plan) return report_failure(plan.error());
    auto release = Release::start(loop_, children_, std::move(*plan), serving_.get(), advance_);
    if (!release) return report_failure(release.error());
    starting_ = std::move(*release);
  }

  void conclude_start() {
    std::unique_ptr<Release> release = std::move(starting_);
    if (release->state() == State::kFailed) return report_failure(release->failure());
    if (auto served = release->serve(); !served) return report_failure(served.error());
    draining_ = std::exchange(serving_, std::move(release));
    if (draining_) draining_->drain(Release::Successor::kServes);
  }

  void report_failure(const Error& error) {
    if (serving_)
      return log::error("the reload failed, and the old server goes on: {}", error.message);
    log::error("{}", error.message);
    exit_status_ = EXIT_FAILURE;
    loop_.stop();
  }

  uring::Loop& loop_;
  const SettingsLoader& load_settings_;
  Children children_;
  uring::Descriptor signals_;
  uring::Operation signals_readable_;
  uring::Task advance_;
  std::unique_ptr<Release> starting_;
  std::unique_ptr<Release> serving_;
  std::unique_ptr<Release> draining_;
  bool start_wanted_ = true;
  bool stopping_ = false;
  int exit_status_ = EXIT_SUCCESS;
};

}  // namespace

int supervise(const SettingsLoader& load_settings) {
  // It forks, which a ring does not survive, and its traffic is slight.
  auto backend = uring::make_epoll_backend();
  if (!backend) {
    log::error("{}", backend.error().message);
    return EXIT_FAILURE;
  }
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  uring::Loop loop{std::move(*backend)};
  const int status = [&] {
    Supervisor supervisor{loop, load_settings};
    loop.run();
    return supervisor.exit_status();
  }();
  Children::end_all();
  return status;
}

}  // namespace velocity
