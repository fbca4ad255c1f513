#include <sys/prctl.h>

#include <csignal>

#include "core/base/log.h"
#include "core/protocol/memory_file.h"
#include "core/system/process.h"
#include "instances/server/admin/listener.h"
#include "instances/server/admin/routes.h"
#include "instances/server/cache/response_cache.h"
#include "instances/server/compression/compression.h"
#include "instances/server/instance/health_check.h"
#include "instances/server/instance/sites.h"
#include "instances/server/logs/access_log.h"
#include "instances/server/pool/pool.h"
#include "instances/server/transport/http_server.h"
#include "instances/shared/config/instance_main.h"
#include "tls/context.h"
#include "tls/secrets.h"

namespace velocity {
namespace {

constexpr Duration kHousekeepingInterval = std::chrono::seconds{5};
constexpr Duration kTrimInterval = std::chrono::milliseconds{500};
constexpr unsigned kOrphanSecondsMax = 2;

struct ChosenBackend {
  std::unique_ptr<uring::Backend> backend;
  std::string why_epoll;
};

// After the change of user, because a kernel may keep io_uring to root or to one group.
Result<ChosenBackend> choose_backend(const Settings& settings) {
  std::string why_epoll;
  if (settings.event_loop != EventLoop::kEpoll) {
    auto ring = uring::make_io_uring_backend();
    if (ring) return ChosenBackend{std::move(*ring)};
    why_epoll = ring.error().message;
    if (settings.event_loop == EventLoop::kIoUring) {
      return fail("{}; set {} to auto or epoll", why_epoll,
                  settings.origin_of("Q.webserver.eventLoop").place);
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
  Instance(uring::Loop& loop, const InstanceConfig& config, const Placement& placement,
           Probation probation, const control::InstanceReady& ready, Scoreboard& scoreboard,
           unsigned index, LogBuffer* access_lines, Fd channel)
      : loop_{loop},
        config_{config},
        probation_{probation},
        ready_{ready},
        scoreboard_{scoreboard.open_section(index)},
        supervisor_{loop, std::move(channel),
                    [this](const control::Message& message, PacketFds& fds) { hear(message, fds); },
                    [&loop](const Error&) { loop.stop(); }},
        pool_{loop,        config.settings, placement.workers,
              supervisor_, scoreboard_,     [this](const Result<>& filled) { on_filled(filled); }},
        routes_{loop, config, scoreboard, supervisor_,
                [this] { return !stop_is_ahead_ && pool_.can_serve(); }},
        sites_{config, pool_, routes_, compression_, loop.now()},
        server_{loop, config.settings, config.body_bytes_max, sites_, scoreboard_},
        housekeeping_{loop, [this] { keep_house(); }},
        trimming_{loop, [this] { trim_pool(); }} {
    if (access_lines != nullptr) {
      server_.use_access_log(access_log_.emplace(loop, config.settings.log_format, *access_lines,
                                                 scoreboard_.counters()));
    }
    server_.discount([this] { return pool_.awaited() + (cache_ ? cache_->waiters() : 0); });
    if (config.settings.cache_enabled) {
      sites_.use_cache(cache_.emplace(loop, config.settings, pool_, compression_, scoreboard_,
                                      scoreboard.observations().cache_clears));
    }
    keep_house();
  }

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
    if (const auto* attach = std::get_if<control::Attach>(&message)) {
      if (fds[0]) return pool_.attach(attach->generation, std::move(fds[0]));
      log::error("an instance has no descriptor left for a new zygote, and restarts");
      drain();
    } else if (const auto* serve = std::get_if<control::Serve>(&message)) {
      if (!server_.draining()) take_listener(*serve, std::move(fds[0]));
    } else if (const auto* answer = std::get_if<control::Answer>(&message)) {
      routes_.hear(*answer);
    } else if (const auto* resize = std::get_if<control::Resize>(&message)) {
      pool_.resize(resize->workers);
    } else if (const auto* recycle = std::get_if<control::Recycle>(&message)) {
      pool_.recycle(recycle->pid);
    } else if (const auto* keys = std::get_if<control::TlsKeys>(&message)) {
      take_keys(*keys, fds[0]);
    } else if (std::holds_alternative<control::AccessLogFile>(message)) {
      const Result<> taken = access_log_->write_to(std::move(fds[0]));
      if (!taken) log::error("{}", taken.error().message);
    } else if (std::holds_alternative<control::MemoryFile>(message)) {
      supervisor_.send(message, {open_own_memory_file()});
    } else if (std::holds_alternative<control::StopAhead>(message)) {
      stop_is_ahead_ = true;
    } else if (std::holds_alternative<control::AcceptingEnded>(message)) {
      accept_waiting();
    } else if (std::holds_alternative<control::Drain>(message)) {
      drain();
    } else {
      pool_.hear(message);
    }
  }

  void take_listener(const control::Serve& serve, Fd listener) {
    if (serve.admin != 0 && !admin_) {
      if (auto figures = Scoreboard::create(1, nullptr)) {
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
    const tls::Context::Options options{config_.settings.http2, keys.offloads != 0};
    const auto context =
        tls::read_secrets(file.borrow()).and_then([&](const tls::Secrets& secrets) {
          return tls::Context::create(secrets, options);
        });
    if (context) return server_.use_tls(*context);
    log::error("an instance cannot take its TLS keys, and restarts: {}", context.error().message);
    drain();
  }

  void on_filled(const Result<>& filled) {
    if (!filled || probation_ == Probation::kNone) return report_start(filled);
    health_check_.emplace(loop_, config_.settings, sites_.main(),
                          [this](const Result<>& passed) { report_start(passed); });
  }

  void report_start(const Result<>& started) {
    if (cache_) cache_->open();
    if (started) return supervisor_.send(ready_);
    supervisor_.send(control::Failed{control::Text<2048>{started.error().message}});
    loop_.stop();
  }

  void accept_waiting() {
    server_.accept_waiting();
    if (admin_) admin_->server().accept_waiting();
  }

  void keep_house() {
    accept_waiting();  // Another instance on the same listener may be stuck.
    sites_.drop_expired_files();
    if (cache_) cache_->keep_house();
    housekeeping_.set_in(kHousekeepingInterval);
  }

  void drain() {
    if (server_.draining()) return;
    full_pool_size_ = std::max<std::uint64_t>(scoreboard_.gauges().pool_size.get(), 1);
    trimming_.set_in(kTrimInterval);
    const unsigned servers = admin_ ? 2 : 1;
    const auto on_accepting_ended =
        after_calls(servers, [this] { supervisor_.send(control::AcceptingEnded{}); });
    const auto on_drained = after_calls(servers, [this] { pool_.stop([this] { loop_.stop(); }); });
    server_.drain(on_accepting_ended, on_drained);
    if (admin_) admin_->server().drain(on_accepting_ended, on_drained);
  }

  // One download can keep it for hours, and its successor has a whole pool too. The spare worker
  // is for a request that is still arriving.
  void trim_pool() {
    const Gauges& gauges = scoreboard_.gauges();
    const std::uint64_t needed = gauges.busy_workers.get() + gauges.pending_requests.get() + 1;
    pool_.resize(static_cast<unsigned>(std::min(needed, full_pool_size_)));
    trimming_.set_in(kTrimInterval);
  }

  uring::Loop& loop_;
  const InstanceConfig& config_;
  Probation probation_;
  control::InstanceReady ready_;
  Scoreboard::Writer scoreboard_;
  uring::LoopChannel supervisor_;
  Pool pool_;
  std::optional<cache::ResponseCache> cache_;
  admin::Routes routes_;
  Compression compression_{loop_, config_.settings};
  Sites sites_;
  std::optional<AccessLog> access_log_;
  HttpServer server_;
  std::optional<admin::Listener> admin_;
  uring::Timer housekeeping_;
  uring::Timer trimming_;
  std::uint64_t full_pool_size_ = 0;  // As the drain began.
  std::optional<HealthCheck> health_check_;
  bool stop_is_ahead_ = false;
};

}  // namespace

void run_instance(const InstanceConfig& config, Scoreboard& scoreboard, unsigned index,
                  LogBuffer* access_lines, Probation probation, pid_t supervisor, Fd channel) {
  close_all_except({channel.borrow()});
  log::use_json(config.settings.log_format == LogFormat::kJson);
  const Placement placement = config.placements.empty() ? Placement{} : config.placements[index];
  run_on(placement.instance);
  auto chosen = become(config.identity)
                    .and_then(renounce_capabilities)
                    .and_then([&] { return end_soon_after(supervisor); })
                    .and_then([&] { return choose_backend(config.settings); });
  if (!chosen) {
    Channel{std::move(channel)}.send(control::Failed{control::Text<2048>{chosen.error().message}});
    ::_exit(EXIT_FAILURE);
  }

  uring::Loop loop{std::move(chosen->backend)};
  const control::InstanceReady ready{control::Text<256>{chosen->why_epoll}};
  Instance instance{loop,       config, placement,    probation,         ready,
                    scoreboard, index,  access_lines, std::move(channel)};
  if (index == 0) instance.check_spool();
  loop.run();
  instance.finish_access_log();
  // What it inherited belongs to the supervisor, and must not be destroyed here.
  ::_exit(EXIT_SUCCESS);
}

}  // namespace velocity
