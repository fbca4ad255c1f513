#include "instances/supervisor/lifecycle/supervisor.h"

#include <sys/prctl.h>
#include <sys/signalfd.h>

#include <csignal>
#include <filesystem>
#include <list>

#include "core/base/log.h"
#include "core/protocol/memory_file.h"
#include "instances/shared/scoreboard/server_row.h"
#include "instances/supervisor/control/control_protocol.h"
#include "instances/supervisor/control/control_socket.h"
#include "instances/supervisor/control/start_record.h"
#include "instances/supervisor/control/status.h"
#include "instances/supervisor/files/pid_file.h"
#include "instances/supervisor/files/writable.h"
#include "instances/supervisor/lifecycle/release.h"
#include "instances/supervisor/lifecycle/release_facts.h"
#include "instances/supervisor/lifecycle/service_manager.h"

namespace velocity {
namespace {

// How long a command waits for a drain that stopTimeout does not limit.
constexpr Duration kEndlessDrainPatience = std::chrono::hours{1};
// An endless stream keeps its release for good, and each release has an OPcache of its own.
constexpr std::size_t kDrainingReleasesMax = 16;

// Instances inherit the mask, so a signal to the whole process group reaches them only as an order.
Fd take_signals() {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  std::signal(SIGCHLD, SIG_DFL);
  sigset_t taken;
  sigemptyset(&taken);
  for (const int number : {SIGCHLD, SIGTERM, SIGINT, SIGHUP, SIGUSR1}) sigaddset(&taken, number);
  ::sigprocmask(SIG_BLOCK, &taken, nullptr);
  return Fd{::signalfd(-1, &taken, SFD_NONBLOCK | SFD_CLOEXEC)};
}

Duration longest_drain(const Release* release) {
  if (release == nullptr) return {};
  const Duration limit = release->settings().stop_timeout;
  return (limit == Duration::zero() ? kEndlessDrainPatience : limit) + kControlPatience;
}

bool same_owner(const Identity& one, const Identity& other) {
  return one.uid == other.uid && one.gid == other.gid;
}

class Supervisor {
 public:
  // `pid_file` is filled if the settings name one. It must be held until every process has ended.
  Supervisor(uring::Loop& loop, const settings::Invocation& invocation,
             std::unique_ptr<PidFile>& pid_file, const std::function<void()>& on_serving)
      : loop_{loop},
        invocation_{invocation},
        pid_file_{pid_file},
        on_serving_{on_serving},
        children_{[this](pid_t pid, int wait_status) {
          report_orphan({pid, wait_status});
        }},
        signals_{loop, take_signals()},
        signals_readable_{loop, [this](int, std::string_view) { read_signals(); }},
        advance_{loop,
                 [this] {
                   advance();
                   publish_state();
                 }},
        publish_{loop, [this] { publish_state(); }},
        background_{loop, children_, advance_} {
    signals_readable_.watch_readable(signals_.borrow());
    advance_.schedule();
  }

  [[nodiscard]] int exit_status() const { return exit_status_; }

 private:
  using State = Release::State;

  ControlSocket::Handlers requests() {
    return {{"clear-cache", std::bind_front(&Supervisor::on_clear_cache_request, this)},
            {"reload", std::bind_front(&Supervisor::on_reload_request, this)},
            {"restore-writable", std::bind_front(&Supervisor::on_restore_writable_request, this)},
            {"status", std::bind_front(&Supervisor::on_status_request, this)},
            {"stop", std::bind_front(&Supervisor::on_stop_request, this)}};
  }

  // Instances read the figure before each use of their cache, so none needs to confirm.
  void on_clear_cache_request(const Caller& caller, std::string_view /*argument*/) {
    for (const Release* release : releases_with_clients()) {
      release->scoreboard().observations().cache_clears.add();
    }
    const bool is_on = !serving_ || serving_->settings().cache_enabled;
    caller.answer(is_on ? "Cleared.\n" : "Nothing to clear: Q.web.cache.enabled is false.\n");
  }

  // A start that is under way may have read the files too early, so the caller awaits the next.
  void on_reload_request(Caller caller, std::string_view /*argument*/) {
    if (next_callers_.size() >= ControlSocket::kCallersMax) {
      return caller.answer(fail("{} reloads are waiting already", next_callers_.size()));
    }
    caller.ask_to_wait(longest_reload());
    next_callers_.push_back(std::move(caller));
    start_wanted_ = true;
    advance_.schedule();
  }

  [[nodiscard]] Duration longest_reload() const {
    // Only an old instance that is stuck takes that long to let go of its listeners.
    return 2 * (longest_start_ + longest_drain(serving_.get()));
  }

  // From a restart that has tried the new settings, perhaps with another user, and given up.
  void on_restore_writable_request(const Caller& caller, std::string_view /*argument*/) {
    if (serving_) hand_writable_back();
    caller.answer("");
  }

  void on_status_request(const Caller& caller, std::string_view argument) {
    std::error_code ignored;
    ServerStatus status{.state = std::string{kServerStateNames[static_cast<std::size_t>(state())]},
                        .pid = ::getpid(),
                        .uptime_seconds = (loop_.now() - began_) / std::chrono::seconds{1},
                        .reloads = reloads_,
                        .generation = generation(),
                        .log = std::filesystem::read_symlink("/proc/self/fd/2", ignored),
                        .last_reload_error = last_reload_error_};
    if (serving_) describe_release(*serving_, status);
    for (const auto& old : draining_) status.draining.push_back(describe_drain(*old, loop_.now()));
    if (watcher_) describe_watch(*watcher_, status);
    const StatusFormat format = argument == "json" ? StatusFormat::kJson : StatusFormat::kText;
    caller.answer(format_status(status, format));
  }

  // Answers with the most seconds that the stop can take.
  void on_stop_request(const Caller& caller, std::string_view /*argument*/) {
    caller.answer(std::to_string(longest_stop() / std::chrono::seconds{1}));
    begin_stop();
  }

  [[nodiscard]] Duration longest_stop() const {
    const Duration delay = serving_ ? serving_->settings().stop_delay : Duration{};
    return std::max(delay + longest_drain(serving_.get()), background_.longest_grace()) +
           kControlPatience;
  }

  [[nodiscard]] ServerState state() const {
    using enum ServerState;
    if (stopping_) return kStopping;
    if (!serving_) return kStarting;
    return starting_ || start_wanted_ || !callers_.empty() ? kReloading : kServing;
  }

  // Also once a second, so that readers can tell a supervisor that is stuck.
  void publish_state() {
    if (!serving_) return;
    ServerRow& row = serving_->scoreboard().server();
    row.state.set(static_cast<std::uint64_t>(state()));
    row.reload_error.set(last_reload_error_);
    row.php_error.set(serving_->zygotes().failure());
    row.published_at_ns.set(Clock::now().time_since_epoch().count());
    publish_.set_in(std::chrono::seconds{1});
  }

  void read_signals() {
    signalfd_siginfo signal{};
    while (::read(signals_.borrow(), &signal, sizeof signal) > 0) {
      if (signal.ssi_signo == SIGCHLD) {
        children_.reap();
      } else if (signal.ssi_signo == SIGHUP) {
        start_wanted_ = true;
      } else if (signal.ssi_signo == SIGUSR1) {
        reopen_access_logs();
      } else if (stopping_) {
        log::warning("stopping at once");
        loop_.stop();
      } else {
        begin_stop();
      }
    }
    advance_.schedule();
  }

  void reopen_access_logs() {
    for (Release* release : releases()) release->reopen_access_log();
  }

  // It may be the worker of a zygote that died.
  void report_orphan(const control::Exited& exited) {
    for (Release* release : releases()) release->broadcast(exited);
  }

  void advance() {
    const auto has_ended = [](const auto& old) { return old->state() == State::kEnded; };
    if (draining_.remove_if(has_ended) > 0) refresh_watcher();
    if (is_handing_over_ && std::ranges::none_of(draining_, &Release::accepts)) end_handover();
    if (stopping_) return advance_stop();
    if (starting_ && starting_->state() != State::kStarting) conclude_start();
    // While an old instance accepts, the caller's next request could still meet the old code.
    if (starting_ || is_handing_over_) return;
    answer_callers(warnings_);
    // One beyond the limit has been cut off, and is gone in a moment.
    if (start_wanted_ && !stopping_ && draining_.size() <= kDrainingReleasesMax) begin_start();
  }

  void begin_handover(std::unique_ptr<Release> old) {
    old->drain(Release::Successor::kServes);
    draining_.push_back(std::move(old));
    if (draining_.size() > kDrainingReleasesMax) {
      draining_.front()->cut(fmt::format("their release is the oldest, and at most {} may drain",
                                         kDrainingReleasesMax));
    }
    is_handing_over_ = true;
    advance_.schedule();
  }

  // An old instance may have been woken for a connection that it did not take.
  void end_handover() {
    is_handing_over_ = false;
    serving_->broadcast(control::AcceptingEnded{});
  }

  void begin_stop() {
    if (!std::exchange(stopping_, true)) {
      log::info("Stopping");
      manager_.stopping(longest_stop());
    }
    advance_.schedule();
  }

  void advance_stop() {
    starting_.reset();
    background_.stop();
    std::ranges::move(std::exchange(next_callers_, {}), std::back_inserter(callers_));
    answer_callers(fail("the server is stopping"));
    if (serving_ && serving_->state() == State::kServing) {
      serving_->drain(Release::Successor::kNone);
      const Settings& settings = serving_->settings();
      const Time end = deadline_after(loop_.now() + settings.stop_delay, settings.stop_timeout);
      for (const auto& old : draining_) old->limit_drain(end);
    }
    const bool has_drained = draining_.empty() && (!serving_ || serving_->state() == State::kEnded);
    if (has_drained && background_.ended()) loop_.stop();
  }

  void begin_start() {
    start_wanted_ = false;
    changes_user_ = false;
    callers_ = std::exchange(next_callers_, {});
    if (serving_) {
      log::info("Reloading");
      manager_.reloading();
    }
    auto settings = load_settings();
    if (!settings) return report_failure(settings.error());
    if (!serving_ && !settings->pid_file.empty()) {
      if (auto taken = take_pid_file(*settings); !taken) return report_failure(taken.error());
    }
    auto plan = make_plan(std::move(*settings), serving_ ? &serving_->plan() : nullptr);
    if (!plan) return report_failure(plan.error());
    longest_start_ = std::max(kReleasePatience, start_patience(plan->zygote));
    if (longest_start_ > kReleasePatience) {
      for (const Caller& caller : callers_) caller.ask_to_wait(longest_reload());
    }
    changes_user_ =
        serving_ && !same_owner(plan->instance.identity, serving_->plan().instance.identity);
    const bool needs_files =
        plan->instance.settings.probe != ProbeUse::kOff && !may_measure_others();
    children_.collect_memory_files(needs_files ? &memory_files_ : nullptr);
    auto release = Release::start(loop_, children_, std::move(*plan), serving_.get(), advance_);
    if (!release) return report_failure(release.error());
    starting_ = std::move(*release);
  }

  Result<Settings> load_settings() {
    std::vector<std::string> warnings;
    Result<Settings> loaded = settings::load(invocation_, warnings);
    if (loaded && !serving_) log::use_json(loaded->log_format == LogFormat::kJson);
    const std::string held = pid_file_ ? pid_file_->files().path(RunFile::kPid) : "";
    if (serving_ && loaded && loaded->pid_file != held) {
      warnings.emplace_back("a reload does not change the pid file");
      loaded->pid_file = held;
    }
    warnings_.clear();
    for (const std::string& warning : warnings) {
      log::warning("{}", warning);
      warnings_ += warning + '\n';
    }
    return loaded;
  }

  Result<> take_pid_file(const Settings& settings) {
    std::error_code ignored;
    for (const std::string& path : {settings.pid_file, settings.pid_file + ".json"}) {
      if (std::filesystem::equivalent(path, settings.config_file, ignored)) {
        return fail("this pid file would overwrite the settings in {}; name another", path);
      }
    }
    if (auto made = make_pid_directory(settings); !made) return made;
    auto claimed = PidFile::claim(settings.pid_file);
    if (!claimed) return fail(claimed.error());
    pid_file_ = std::move(*claimed);
    return ControlSocket::listen(pid_file_->files()).map([&](Fd listener) {
      control_.emplace(loop_, std::move(listener), requests());
    });
  }

  void conclude_start() {
    std::unique_ptr<Release> release = std::move(starting_);
    if (release->state() == State::kFailed) return report_failure(release->failure());
    // Only now, so that a start that fails leaves the last good record.
    if (!serving_ && pid_file_) {
      const auto written = write_start_record(pid_file_->files(), invocation_);
      if (!written) return report_failure(written.error());
    }
    if (!watcher_) start_watcher(*release);
    introduce_to_watcher(*release);
    log::use_json(release->settings().log_format == LogFormat::kJson);
    if (auto opened = release->open_listeners(); !opened) return report_failure(opened.error());
    // First, so that the release's first answers show them.
    background_.run(release->plan().background, release->scoreboard().background());
    release->serve();
    earlier_generations_ = generation();
    std::unique_ptr<Release> old = std::exchange(serving_, std::move(release));
    const bool is_reload = old != nullptr;
    if (is_reload) begin_handover(std::move(old));
    if (watcher_->use() != serving_->settings().probe) start_watcher(*serving_);
    refresh_watcher();
    if (is_reload) {
      ++reloads_;
      last_reload_error_.clear();
    } else if (on_serving_) {
      on_serving_();
    }
    manager_.ready("Serving");
  }

  [[nodiscard]] std::uint64_t generation() const {
    return earlier_generations_ + (serving_ ? serving_->zygotes().generations() : 0);
  }

  [[nodiscard]] std::vector<Release*> releases() const {
    std::vector<Release*> all{starting_.get(), serving_.get()};
    for (const auto& old : draining_) all.push_back(old.get());
    std::erase(all, nullptr);
    return all;
  }

  [[nodiscard]] std::vector<const Release*> releases_with_clients() const {
    const std::vector<Release*> all = releases();
    return {all.begin() + (starting_ ? 1 : 0), all.end()};
  }

  void start_watcher(const Release& release) {
    watcher_.emplace(loop_, release.settings().probe, memory_files_, [this] {
      Watcher::View view{.children = children_.pids(), .generation = generation()};
      for (const Release* each : releases_with_clients()) {
        view.scoreboards.push_back(&each->scoreboard());
      }
      return view;
    });
  }

  // Before it serves, so that its first answers have these figures.
  void introduce_to_watcher(Release& release) {
    release.describe_connections_with([this] { return watcher_->connections().json(); });
    Observations& seen = release.scoreboard().observations();
    seen.by_probe.set(watcher_->has_probe() ? 1 : 0);
    seen.generation.set(generation() + release.zygotes().generations());
    seen.reloads.set(serving_ ? reloads_ + 1 : 0);
    seen.started_at_ns.set(began_.time_since_epoch().count());
  }

  void refresh_watcher() { watcher_->refresh(tcp_listeners_of(releases_with_clients())); }

  void report_failure(const Error& error) {
    if (serving_) {
      log::use_json(serving_->settings().log_format == LogFormat::kJson);
      if (changes_user_) hand_writable_back();
      const auto failure = fail("the reload failed, and the old server goes on: {}", error.message);
      log::error("{}", failure.value().message);
      last_reload_error_ = error.message;
      manager_.ready(failure.value().message);
      return answer_callers(failure);
    }
    log::error("{}", error.message);
    manager_.failed(error.message);
    exit_status_ = EXIT_FAILURE;
    stopping_ = true;
    advance_.schedule();
  }

  void hand_writable_back() const {
    const InstanceConfig& old = serving_->plan().instance;
    if (auto handed = hand_over_writable(old.settings, old.identity); !handed) {
      log::error("{}", handed.error().message);
    }
  }

  void answer_callers(const Result<std::string>& outcome) {
    for (const Caller& caller : std::exchange(callers_, {})) caller.answer(outcome);
  }

  uring::Loop& loop_;
  const settings::Invocation& invocation_;
  std::unique_ptr<PidFile>& pid_file_;
  const std::function<void()>& on_serving_;
  ServiceManager manager_;
  MemoryFiles memory_files_;
  Children children_;
  uring::Descriptor signals_;
  uring::Operation signals_readable_;
  uring::Task advance_;
  uring::Timer publish_;
  Background background_;
  std::optional<ControlSocket> control_;
  std::unique_ptr<Release> starting_;
  std::unique_ptr<Release> serving_;
  std::list<std::unique_ptr<Release>> draining_;  // The oldest first.

  std::optional<Watcher> watcher_;    // From when the first release is ready.
  std::vector<Caller> callers_;       // They wait for the reload that is under way,
  std::vector<Caller> next_callers_;  // and these for the one after it.
  std::string warnings_;              // About the settings last loaded, one a line.
  std::string last_reload_error_;
  std::uint64_t reloads_ = 0;
  std::uint64_t earlier_generations_ = 0;      // Of the releases before the serving one.
  Duration longest_start_ = kReleasePatience;  // By the settings last loaded.
  Time began_ = Clock::now();
  bool start_wanted_ = true;
  bool is_handing_over_ = false;  // An old instance still accepts.
  bool changes_user_ = false;     // The reload under way has given the writable directories away.
  bool stopping_ = false;
  int exit_status_ = EXIT_SUCCESS;
};

}  // namespace

int supervise(const settings::Invocation& invocation, const std::function<void()>& on_serving) {
  // It forks, which a ring does not survive, and its traffic is slight.
  auto backend = uring::make_epoll_backend();
  if (!backend) {
    log::error("{}", backend.error().message);
    return EXIT_FAILURE;
  }
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  uring::Loop loop{std::move(*backend)};
  std::unique_ptr<PidFile> pid_file;
  const int status = [&] {
    Supervisor supervisor{loop, invocation, pid_file, on_serving};
    loop.run();
    return supervisor.exit_status();
  }();
  Children::end_all();
  return status;
}

}  // namespace velocity
