#include "instances/supervisor/lifecycle/supervisor.h"

#include <sys/prctl.h>
#include <sys/signalfd.h>

#include <csignal>
#include <filesystem>
#include <list>

#include "core/base/log.h"
#include "core/base/text.h"
#include "core/settings/nearest.h"
#include "instances/shared/scoreboard/purge_board.h"
#include "instances/shared/scoreboard/server_row.h"
#include "instances/supervisor/application/script_socket_address.h"
#include "instances/supervisor/control/control_protocol.h"
#include "instances/supervisor/control/control_socket.h"
#include "instances/supervisor/control/start_record.h"
#include "instances/supervisor/control/status.h"
#include "instances/supervisor/files/pid_file.h"
#include "instances/supervisor/files/writable.h"
#include "instances/supervisor/lifecycle/reload.h"
#include "instances/supervisor/lifecycle/script_socket.h"
#include "instances/supervisor/lifecycle/server_facts.h"
#include "instances/supervisor/lifecycle/service_manager.h"

namespace velocity {
namespace {

// How long a command waits for a drain that stopTimeout does not limit.
constexpr Duration kEndlessDrainPatience = std::chrono::hours{1};

// In place of an application's name, for a reload of all.
constexpr const char* kWholeServer = "";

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

Duration longest_drain(const Edge* edge) {
  if (edge == nullptr) return {};
  const Duration limit = edge->plan().stop.stop_timeout;
  return (limit == Duration::zero() ? kEndlessDrainPatience : limit) + kControlPatience;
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
        server_{loop, children_, advance_} {
    signals_readable_.watch_readable(signals_.borrow());
    wanted_.try_emplace(kWholeServer);
    advance_.schedule();
  }

  [[nodiscard]] int exit_status() const { return exit_status_; }

 private:
  struct RunningReload {
    std::string application;
    std::vector<Caller> callers;
    std::string warnings;  // About the settings, one a line.
    std::unique_ptr<Reload> reload;
  };

  ControlSocket::Handlers requests() {
    return {
        {"application-status", std::bind_front(&Supervisor::on_application_status_request, this)},
        {"clear-application-cache",
         std::bind_front(&Supervisor::on_clear_application_cache_request, this)},
        {"clear-cache", std::bind_front(&Supervisor::on_clear_cache_request, this)},
        {"deploy", std::bind_front(&Supervisor::on_deploy_request, this)},
        {"purge", std::bind_front(&Supervisor::on_purge_request, this)},
        {"reload", std::bind_front(&Supervisor::on_reload_request, this)},
        {"restore-writable", std::bind_front(&Supervisor::on_restore_writable_request, this)},
        {"run-task", std::bind_front(&Supervisor::on_run_task_request, this)},
        {"status", std::bind_front(&Supervisor::on_status_request, this)},
        {"stop", std::bind_front(&Supervisor::on_stop_request, this)}};
  }

  // Its index in the edge that serves.
  [[nodiscard]] Result<std::uint32_t> find_application(const std::string& name) const {
    if (!has_served_) return fail("the server is still starting");
    if (const auto index = server_.edge()->index_of(name)) return *index;
    std::vector<std::string> names;
    for (const EdgeApplication& each : server_.edge()->config().applications)
      names.push_back(each.name);
    return fail("the server has no application {}, and the nearest is {}", name,
                settings::nearest_name(name, names));
  }

  void on_clear_application_cache_request(const Caller& caller, std::string_view argument) {
    caller.answer(purge(std::string{argument}, {cache::Purge{}}));
  }

  void on_clear_cache_request(const Caller& caller, std::string_view /*argument*/) {
    caller.answer(purge("", {cache::Purge{}}));
  }

  void on_purge_request(const Caller& caller, std::string_view argument) {
    const auto message = cache::decode_purge_message(argument);
    if (!message) return caller.answer(fail("the server does not understand this purge"));
    caller.answer(purge(message->application, message->purges));
  }

  // Without a name, in all applications. Instances look before each use of a page, so none needs to
  // confirm.
  Result<std::string> purge(const std::string& name, const cache::Purges& purges) const {
    if (!name.empty()) {
      if (const auto index = find_application(name); !index) return fail(index.error());
    }
    const Edge* edge = server_.edge();
    if (edge == nullptr) return "Cleared.\n";
    bool has_cache = false;
    for (std::size_t index = 0; index < edge->config().applications.size(); ++index) {
      const EdgeApplication& each = edge->config().applications[index];
      if (!each.cache.cache_enabled || !(name.empty() || name == each.name)) continue;
      has_cache = true;
      edge->scoreboard().purges().apply(index, purges);
    }
    if (has_cache) return "Cleared.\n";
    if (name.empty()) return "Nothing to clear: Q.web.cache.enabled is false.\n";
    return fmt::format("Nothing to clear: {} has no cache.\n", name);
  }

  Result<> listen_for_scripts(const Settings& settings) {
    if (script_socket_ || std::ranges::none_of(settings.applications, needs_script_socket))
      return {};
    return ScriptSocket::listen().map(
        [this](Fd listener) { script_socket_.emplace(server_, std::move(listener)); });
  }

  // The argument is "TASK APPLICATION". The only application need not be named.
  void on_run_task_request(const Caller& caller, std::string_view argument) {
    const std::string task{take_until(argument, ' ')};
    std::string name{argument};
    if (name.empty() && has_served_) {
      const std::vector<EdgeApplication>& all = server_.edge()->config().applications;
      if (all.size() > 1)
        return caller.answer(fail("the server has several applications, so --app must name one"));
      name = all.front().name;
    }
    caller.answer(
        find_application(name)
            .and_then([&](std::uint32_t /*index*/) { return server_.find(name)->run_task(task); })
            .map([&] { return fmt::format("Started {}. Its output goes to the log.\n", task); }));
  }

  void on_reload_request(Caller caller, std::string_view /*argument*/) {
    want_reload(kWholeServer, std::move(caller));
  }

  void on_deploy_request(Caller caller, std::string_view argument) {
    const std::string name{argument};
    const Result<std::uint32_t> index = find_application(name);
    if (index) return want_reload(name, std::move(caller));
    caller.answer(fail("{}{}", index.error().message,
                       has_served_ ? "; a new one needs velocity reload without --app" : ""));
  }

  // One that is under way may have read the files too early, so the caller awaits the next.
  void want_reload(const std::string& application, Caller caller) {
    std::size_t waiting = 0;
    for (const auto& [name, callers] : wanted_) waiting += callers.size();
    if (waiting >= ControlSocket::kCallersMax)
      return caller.answer(fail("{} reloads are waiting already", waiting));

    Duration ahead = kReleasePatience;
    for (const RunningReload& running : reloads_)
      ahead = std::max(ahead, running.reload->longest());
    caller.ask_to_wait(2 * (ahead + longest_drain(server_.edge())));
    wanted_[application].push_back(std::move(caller));
    advance_.schedule();
  }

  // From a restart that has tried the new settings, perhaps with another user, and given up.
  void on_restore_writable_request(const Caller& caller, std::string_view /*argument*/) {
    server_.take_back_writable();
    caller.answer("");
  }

  void on_status_request(const Caller& caller, std::string_view argument) {
    std::error_code ignored;
    ServerStatus status;
    status.state = kServerStateNames[static_cast<std::size_t>(state())];
    status.pid = ::getpid();
    status.log = std::filesystem::read_symlink("/proc/self/fd/2", ignored);
    status.last_reload_error = last_reload_error_;
    describe_server(server_, status);
    const StatusFormat format = argument == "json" ? StatusFormat::kJson : StatusFormat::kText;
    caller.answer(format_status(status, format));
  }

  // The argument is "json NAME" or "text NAME".
  void on_application_status_request(const Caller& caller, std::string_view argument) {
    const bool as_json = take_until(argument, ' ') == "json";
    const std::string name{argument};
    caller.answer(find_application(name).map([&](std::uint32_t /*index*/) {
      return format_application_status(describe_application(server_, name),
                                       as_json ? StatusFormat::kJson : StatusFormat::kText);
    }));
  }

  // Answers with the most seconds that the stop can take.
  void on_stop_request(const Caller& caller, std::string_view /*argument*/) {
    caller.answer(std::to_string(longest_stop() / std::chrono::seconds{1}));
    begin_stop();
  }

  [[nodiscard]] Duration longest_stop() const {
    const Edge* edge = server_.edge();
    const Duration delay = edge != nullptr ? edge->plan().stop.stop_delay : Duration{};
    return std::max(delay + longest_drain(edge), server_.longest_grace()) + kControlPatience;
  }

  [[nodiscard]] ServerState state() const {
    using enum ServerState;
    if (stopping_) return kStopping;
    if (!has_served_) return kStarting;
    return reloads_.empty() && wanted_.empty() ? kServing : kReloading;
  }

  // Also once a second, so that readers can tell a supervisor that is stuck.
  void publish_state() {
    server_.publish(state(), last_reload_error_);
    publish_.set_in(std::chrono::seconds{1});
  }

  void read_signals() {
    signalfd_siginfo signal{};
    while (::read(signals_.borrow(), &signal, sizeof signal) > 0) {
      if (signal.ssi_signo == SIGCHLD) {
        children_.reap();
      } else if (signal.ssi_signo == SIGHUP) {
        wanted_.try_emplace(kWholeServer);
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

  [[nodiscard]] std::vector<Edge*> edges() const {
    std::vector<Edge*> all = server_.edges();
    for (const RunningReload& running : reloads_) all.push_back(running.reload->new_edge());
    std::erase(all, nullptr);
    return all;
  }

  void reopen_access_logs() {
    for (Edge* edge : edges()) edge->reopen_access_logs();
  }

  // It may be the worker of a zygote that died.
  void report_orphan(const control::Exited& exited) {
    for (Edge* edge : edges()) edge->broadcast(exited);
  }

  void advance() {
    server_.advance();
    if (stopping_) return advance_stop();

    reloads_.remove_if([this](RunningReload& running) {
      const std::optional<Result<>> outcome = running.reload->advance();
      if (outcome) conclude(running, *outcome);
      return outcome.has_value();
    });
    for (auto wanted = wanted_.begin(); wanted != wanted_.end() && !stopping_;) {
      if (!may_begin(wanted->first)) {
        ++wanted;
        continue;
      }
      begin_reload({wanted->first, std::move(wanted->second)});
      wanted = wanted_.erase(wanted);
    }
  }

  // Deploys of different applications do not wait for each other.
  [[nodiscard]] bool may_begin(const std::string& application) const {
    if (application == kWholeServer) {
      // An edge beyond the limit has been cut off, and is gone in a moment.
      return reloads_.empty() && server_.draining().size() <= Server::kDrainingEdgesMax;
    }
    // A steady run of them would otherwise keep a reload waiting for ever.
    if (wanted_.contains(kWholeServer)) return false;
    return std::ranges::none_of(reloads_, [&](const RunningReload& running) {
      return running.reload->new_edge() != nullptr || running.reload->deploys(application);
    });
  }

  void begin_stop() {
    if (!std::exchange(stopping_, true)) {
      log::info("Stopping");
      manager_.stopping(longest_stop());
    }
    advance_.schedule();
  }

  void advance_stop() {
    const auto refuse = [](const std::vector<Caller>& callers) {
      for (const Caller& caller : callers) caller.answer(fail("the server is stopping"));
    };
    for (const RunningReload& running : std::exchange(reloads_, {})) refuse(running.callers);
    for (const auto& [application, callers] : std::exchange(wanted_, {})) refuse(callers);
    server_.stop();
    if (server_.has_stopped()) loop_.stop();
  }

  void begin_reload(RunningReload running) {
    const bool is_whole = running.application == kWholeServer;
    if (has_served_ && is_whole) {
      log::info("Reloading");
      manager_.reloading();
    }
    if (!is_whole) log::info("Deploying {}", running.application);

    auto reload = load_settings(running.warnings).and_then([&](Settings settings) {
      if (!is_whole)
        return Reload::of_application(server_, std::move(settings), running.application);
      return Reload::of_server(server_, std::move(settings), [this] { return record_start(); });
    });
    if (!reload) return conclude(running, fail(reload.error()));

    running.reload = std::move(*reload);
    for (const Caller& caller : running.callers)
      caller.ask_to_wait(running.reload->longest() + 2 * longest_drain(server_.edge()));
    reloads_.push_back(std::move(running));
    advance_.schedule();
  }

  Result<Settings> load_settings(std::string& lines) {
    std::vector<std::string> warnings;
    Result<Settings> loaded = settings::load(invocation_, warnings);
    if (loaded && !has_served_) log::use_json(loaded->top_level.log_format == LogFormat::kJson);

    const std::string held = pid_file_ ? pid_file_->files().path(RunFile::kPid) : "";
    if (has_served_ && loaded && loaded->server.pid_file != held) {
      warnings.emplace_back("a reload does not change the pid file");
      loaded->server.pid_file = held;
    }
    for (const std::string& warning : warnings) {
      log::warning("{}", warning);
      lines += warning + '\n';
    }

    if (const auto listens = loaded ? listen_for_scripts(*loaded) : Result<>{}; !listens)
      return fail(listens.error());
    if (!loaded || has_served_ || loaded->server.pid_file.empty()) return loaded;
    return take_pid_file(loaded->server).and_then([&] { return std::move(loaded); });
  }

  Result<> take_pid_file(const ServerSettings& settings) {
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

  // Only when it is about to serve, so that a start that fails leaves the last good record.
  [[nodiscard]] Result<> record_start() const {
    return has_served_ || !pid_file_ ? Result<>{}
                                     : write_start_record(pid_file_->files(), invocation_);
  }

  void conclude(const RunningReload& running, const Result<>& outcome) {
    if (!outcome && !has_served_) {
      log::error("{}", outcome.error().message);
      manager_.failed(outcome.error().message);
      exit_status_ = EXIT_FAILURE;
      stopping_ = true;
      return advance_.schedule();
    }

    const Result<std::string> answer =
        outcome ? Result<std::string>{running.warnings} : explain(running, outcome.error());
    note_outcome(running.application, outcome);
    if (!answer) log::error("{}", answer.error().message);
    server_.publish(
        reloads_.size() + wanted_.size() > 1 ? ServerState::kReloading : ServerState::kServing,
        last_reload_error_);
    if (!std::exchange(has_served_, true) && on_serving_) on_serving_();
    manager_.ready(answer ? "Serving" : answer.error().message);
    for (const Caller& caller : running.callers) caller.answer(answer);
  }

  // One application's deploy does not clear another's failure.
  void note_outcome(const std::string& application, const Result<>& outcome) {
    const std::string prefix = application == kWholeServer ? "" : application + ": ";
    if (!outcome) {
      last_reload_error_ = prefix + outcome.error().message;
      last_failed_ = application;
    } else if (application == kWholeServer || application == last_failed_) {
      last_reload_error_.clear();
    }
  }

  static tl::unexpected<Error> explain(const RunningReload& running, const Error& error) {
    if (running.application != kWholeServer) {
      return fail("the deploy of {} failed, and it goes on as before: {}", running.application,
                  error.message);
    }
    if (!running.reload || running.reload->has_changed_nothing()) {
      return fail("the reload failed, and the old server goes on: {}", error.message);
    }
    return fail("the reload is done, but these applications go on as before: {}", error.message);
  }

  uring::Loop& loop_;
  const settings::Invocation& invocation_;
  std::unique_ptr<PidFile>& pid_file_;
  const std::function<void()>& on_serving_;
  ServiceManager manager_;
  Children children_;
  uring::Descriptor signals_;
  uring::Operation signals_readable_;
  uring::Task advance_;
  uring::Timer publish_;
  Server server_;
  std::optional<ControlSocket> control_;
  // From when an application first has a cache or a hub.
  std::optional<ScriptSocket> script_socket_;

  std::list<RunningReload> reloads_;
  // Who waits for each reload that has yet to begin.
  std::map<std::string, std::vector<Caller>> wanted_;
  std::string last_reload_error_;
  std::string last_failed_;  // The application that it is about, or kWholeServer.
  bool has_served_ = false;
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
