#include "instances/server/instance/instance.h"

#include <sys/prctl.h>
#include <sys/socket.h>

#include <csignal>

#include "core/base/log.h"
#include "core/protocol/memory_file.h"
#include "core/system/files.h"
#include "core/system/poll.h"
#include "core/system/process.h"
#include "instances/server/admin/listener.h"
#include "instances/server/admin/routes.h"
#include "instances/server/application/applications.h"
#include "instances/server/logs/access_log.h"
#include "instances/server/transport/domains.h"
#include "instances/server/transport/http_server.h"
#include "instances/shared/config/encoding.h"
#include "instances/shared/scoreboard/server_row.h"
#include "tls/context.h"
#include "tls/secrets.h"

namespace velocity {
namespace {

constexpr Duration kHousekeepingInterval = std::chrono::seconds{5};
constexpr Duration kTrimInterval = std::chrono::milliseconds{500};
constexpr unsigned kOrphanSecondsMax = 2;
constexpr std::uint64_t kBodyBytesUsual = 1024 * kMiB;

struct ChosenBackend {
  std::unique_ptr<uring::Backend> backend;
  std::string why_epoll;
};

// After the change of user, because a kernel may keep io_uring to root or to one group.
Result<ChosenBackend> choose_backend(const EdgeConfig& config) {
  const InstanceSettings& settings = config.settings;
  std::string why_epoll;
  if (settings.event_loop != EventLoop::kEpoll) {
    auto ring = uring::make_io_uring_backend();
    if (ring && config.has_spare_cores) (*ring)->share_bulk_sends();
    if (ring) return ChosenBackend{std::move(*ring)};
    why_epoll = ring.error().message;
    if (settings.event_loop == EventLoop::kIoUring) {
      return fail("{}; set {} to auto or epoll", why_epoll, config.event_loop_place);
    }
  }
  auto epoll = uring::make_epoll_backend();
  if (!epoll) return fail(epoll.error());
  return ChosenBackend{std::move(*epoll), std::move(why_epoll)};
}

// The loop sees the supervisor's channel end, and the instance writes its last lines and exits.
// The alarm is for one that cannot, and SIGCONT also wakes one that has been stopped.
Result<> end_soon_after(pid_t supervisor) {
  static pid_t parent = 0;
  parent = supervisor;
  std::signal(SIGALRM, SIG_DFL);
  std::signal(SIGCONT, [](int) {
    if (::getppid() != parent) ::alarm(kOrphanSecondsMax);
  });
  sigset_t needed;
  sigemptyset(&needed);
  for (const int number : {SIGALRM, SIGCONT}) sigaddset(&needed, number);
  ::sigprocmask(SIG_UNBLOCK, &needed, nullptr);
  return die_with_parent(supervisor).map([] { ::prctl(PR_SET_PDEATHSIG, SIGCONT); });
}

// Calls `then` when it has itself been called `count` times.
std::function<void()> after_calls(unsigned count, std::function<void()> then) {
  return [left = std::make_shared<unsigned>(count), then = std::move(then)] {
    if (--*left == 0) then();
  };
}

class Instance final {
 public:
  Instance(uring::Loop& loop, const EdgeConfig& config, const Placement& placement,
           Scoreboard& scoreboard, unsigned index, LogBuffer* access_lines, Channel channel)
      : loop_{loop},
        config_{config},
        scoreboard_{scoreboard.open_section(index)},
        challenge_{scoreboard.server().certificates.challenge},
        domains_{config.settings.domains, challenge_},
        supervisor_{loop, std::move(channel),
                    [this](const control::Message& message, PacketFds& fds) { hear(message, fds); },
                    [&loop](const Error&) { loop.stop(); }},
        routes_{loop, config, scoreboard, supervisor_,
                [this] { return !stop_is_ahead_ && applications_.can_serve(); }},
        applications_{loop, config, supervisor_, scoreboard_, routes_, placement.workers},
        server_{loop, config.settings, body_bytes_max(), applications_, scoreboard_},
        housekeeping_{loop, [this] { keep_house(); }},
        trimming_{loop, [this] { trim_pools(); }} {
    if (access_lines != nullptr) {
      server_.use_access_log(
          access_log_.emplace(loop, config, *access_lines, supervisor_, scoreboard_.counters()));
    }
    if (!config.settings.domains.empty()) server_.use_domains(domains_);
    if (config.settings.proxy_protocol) server_.expect_proxy_headers();
    server_.discount([this] { return applications_.waiting(); });
    keep_house();
  }

  void report_ready(std::string_view why_epoll) {
    supervisor_.send(control::InstanceReady{control::Text<256>{why_epoll}});
  }

  [[noreturn]] void give_up(const Error& error) {
    supervisor_.send(control::Failed{control::Text<2048>{error.message}});
    ::_exit(EXIT_FAILURE);
  }

  Result<> start_access_log() { return access_log_ ? access_log_->start() : Result<>{}; }

  Result<> start_hubs(const Scoreboard& shared) { return applications_.start_hubs(shared); }

  void finish_access_log() {
    server_.close_records();
    if (admin_) admin_->server().close_records();
    if (access_log_) access_log_->finish();
  }

  void check_spool() {
    if (const auto file = server_.spool().create_file(Spool::Medium::kFile); !file) {
      log::warning("{}; large uploads will be refused", file.error().message);
    }
  }

 private:
  void hear(const control::Message& message, PacketFds& fds) {
    if (const auto* capacity = std::get_if<control::Capacity>(&message)) {
      server_.set_capacity(capacity->connections, capacity->sockets);
      server_.set_subscriber_capacity(capacity->subscribers, capacity->descriptors);
      applications_.set_capacity(*capacity);
    } else if (std::holds_alternative<control::Sync>(message)) {
      supervisor_.send(message);
    } else if (const auto* serve = std::get_if<control::Serve>(&message)) {
      if (!server_.draining()) take_listener(*serve, std::move(fds[0]));
    } else if (const auto* answer = std::get_if<control::Answer>(&message)) {
      routes_.hear(*answer);
    } else if (const auto* keys = std::get_if<control::TlsKeys>(&message)) {
      take_keys(*keys, fds[0]);
    } else if (const auto* file = std::get_if<control::AccessLogFile>(&message)) {
      access_log_->take_file(*file, std::move(fds[0]));
    } else if (std::holds_alternative<control::ReopenAccessLogs>(message)) {
      access_log_->reopen();
    } else if (std::holds_alternative<control::MemoryFile>(message)) {
      supervisor_.send(message, {open_own_memory_file()});
    } else if (std::holds_alternative<control::StopAhead>(message)) {
      stop_is_ahead_ = true;
    } else if (std::holds_alternative<control::AcceptingEnded>(message)) {
      accept_waiting();
    } else if (const auto* order = std::get_if<control::Drain>(&message)) {
      server_.subscribers().limit_drain(std::chrono::milliseconds{order->limit_ms});
      drain();
    } else if (const Result<> heard = applications_.hear(message, std::move(fds[0])); heard) {
      server_.set_body_bytes_max(body_bytes_max());
    } else {
      log::error("{}, and restarts", heard.error().message);
      drain();
    }
  }

  // A body is read before its application is known.
  [[nodiscard]] std::uint64_t body_bytes_max() const {
    if (const auto megabytes = config_.settings.max_body_mb) return limit_or_all(*megabytes * kMiB);
    return std::max(kBodyBytesUsual, applications_.post_bytes_max());
  }

  void take_listener(const control::Serve& serve, Fd listener) {
    if (listener) applications_.note_listener(listener.borrow());
    if (serve.admin != 0 && !admin_) {
      if (auto figures = Scoreboard::create_private()) {
        admin_.emplace(loop_, config_.settings, routes_, std::move(*figures));
        if (access_log_) admin_->server().use_access_log(*access_log_);
      }
    }
    if (listener && serve.admin == 0) {
      return server_.accept_on(std::move(listener), serve.shared != 0, serve.secure != 0);
    }
    if (listener && admin_) {
      return admin_->server().accept_on(std::move(listener), serve.shared != 0, false);
    }
    log::error("an instance has no descriptor left for a listener, and restarts");
    drain();
  }

  void take_keys(const control::TlsKeys& keys, const Fd& file) {
    tls::Context::Options options{config_.settings.http2, keys.offloads != 0};
    if (!config_.settings.domains.empty()) {
      options.find_challenge = [this](auto name) { return challenge_.key_authorization_for(name); };
    }
    const auto context =
        tls::read_secrets(file.borrow()).and_then([&](const tls::Secrets& secrets) {
          return tls::Context::create(secrets, options);
        });
    if (context) return server_.use_tls(*context);
    log::error("an instance cannot take its TLS keys, and restarts: {}", context.error().message);
    drain();
  }

  void accept_waiting() {
    server_.accept_waiting();
    if (admin_) admin_->server().accept_waiting();
  }

  void keep_house() {
    accept_waiting();  // Another instance on the same listener may be stuck.
    applications_.keep_house();
    housekeeping_.set_in(kHousekeepingInterval);
  }

  void drain() {
    if (server_.draining()) return;

    trimming_.set_in(kTrimInterval);
    const unsigned servers = admin_ ? 2 : 1;
    const auto on_accepting_ended =
        after_calls(servers, [this] { supervisor_.send(control::AcceptingEnded{}); });
    const auto on_drained =
        after_calls(servers, [this] { applications_.stop([this] { loop_.stop(); }); });
    server_.drain(on_accepting_ended, on_drained);
    if (admin_) admin_->server().drain(on_accepting_ended, on_drained);
  }

  void trim_pools() {
    applications_.trim_pools();
    trimming_.set_in(kTrimInterval);
  }

  uring::Loop& loop_;
  const EdgeConfig& config_;
  Scoreboard::Writer scoreboard_;
  const PendingChallenge& challenge_;
  Domains domains_;
  uring::LoopChannel supervisor_;
  admin::Routes routes_;
  server::Applications applications_;
  std::optional<AccessLog> access_log_;
  HttpServer server_;
  std::optional<admin::Listener> admin_;
  uring::Timer housekeeping_;
  uring::Timer trimming_;
  bool stop_is_ahead_ = false;
};

// Gathers the shared memory that comes before it.
Result<InstanceStart> await_start(Channel& supervisor, std::deque<Fd>& shared) {
  for (;;) {
    auto received = supervisor.receive();
    if (!received) return fail(received.error());
    if (!*received) {
      std::ignore = wait_until_readable(supervisor.fd(), kNever);
      continue;
    }
    auto& [message, fds] = **received;
    if (std::holds_alternative<control::MemoryFile>(message))
      supervisor.send(message, {open_own_memory_file()});
    if (std::holds_alternative<control::Inherit>(message)) shared.push_back(std::move(fds[0]));
    if (std::holds_alternative<control::Configure>(message))
      return read_all(fds[0].borrow()).and_then(decode_config<InstanceStart>);
  }
}

// Returns only if it cannot start.
Error serve(Channel& supervisor) {
  std::deque<Fd> shared;
  auto start = await_start(supervisor, shared);
  if (!start) return start.error();
  const auto config = decode_config<EdgeConfig>(std::exchange(start->edge, {}));
  if (!config) return config.error();
  log::use_json(config->logs_json());

  auto scoreboard = Scoreboard::receive(start->scoreboard, shared);
  if (!scoreboard) return scoreboard.error();
  std::optional<LogBuffer> access_lines;
  if (start->has_log_buffer) {
    auto buffer = LogBuffer::receive(shared);
    if (!buffer) return buffer.error();
    access_lines.emplace(std::move(*buffer));
  }

  const Placement placement =
      config->placements.empty() ? Placement{} : config->placements[start->index];
  run_on(placement.instance);
  auto chosen = become(config->identity)
                    .and_then(renounce_capabilities)
                    .and_then([&] { return end_soon_after(start->supervisor); })
                    .and_then([&] { return choose_backend(*config); });
  if (!chosen) return chosen.error();

  uring::Loop loop{std::move(chosen->backend)};
  Instance instance{loop,
                    *config,
                    placement,
                    *scoreboard,
                    start->index,
                    access_lines ? &*access_lines : nullptr,
                    std::move(supervisor)};
  if (const Result<> started = instance.start_access_log(); !started)
    instance.give_up(started.error());
  if (const Result<> started = instance.start_hubs(*scoreboard); !started)
    instance.give_up(started.error());
  if (start->index == 0) instance.check_spool();
  instance.report_ready(chosen->why_epoll);
  loop.run();
  instance.finish_access_log();
  ::_exit(EXIT_SUCCESS);  // Its helper threads still run.
}

}  // namespace

void run_instance() {
  // Before it is told anything: PHP may run as the very user who started the server.
  ::prctl(PR_SET_DUMPABLE, 0);
  ::prctl(PR_SET_NAME, "velocity");  // A start from a descriptor names it after that.

  int type = 0;
  if (socklen_t bytes = sizeof type;
      ::getsockopt(kInstanceChannelFd, SOL_SOCKET, SO_TYPE, &type, &bytes) != 0 ||
      type != SOCK_SEQPACKET) {
    log::error("{} is only for the supervisor; --instances sets their number", kInstanceFlag);
    ::_exit(2);
  }
  Channel supervisor{Fd{kInstanceChannelFd}};
  const Error error = serve(supervisor);
  supervisor.send(control::Failed{control::Text<2048>{error.message}});
  ::_exit(EXIT_FAILURE);
}

}  // namespace velocity
