// velocity-php: starts PHP, gives up root, runs the warm-up, and becomes the zygote.

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include <cstdio>

#include "core/base/log.h"
#include "core/protocol/channel.h"
#include "core/protocol/zygote_config.h"
#include "core/system/files.h"
#include "core/system/root_control.h"
#include "php/ini/session_files.h"
#include "php/process/signals.h"
#include "php/rewind/snapshot.h"
#include "php/sapi/engine.h"
#include "php/warmup/startup/warmup.h"
#include "php/zygote/apcu_check.h"
#include "php/zygote/master.h"
#include "php/zygote/zygote.h"

namespace velocity {
namespace {

constexpr int kUsageStatus = 2;

bool is_channel(int descriptor) {
  int type = 0;
  socklen_t bytes = sizeof type;
  return ::getsockopt(descriptor, SOL_SOCKET, SO_TYPE, &type, &bytes) == 0 &&
         type == SOCK_SEQPACKET;
}

Result<ZygoteConfig> take_config() {
  const Fd file{kZygoteConfigFd};
  return read_all(file.borrow()).and_then(decode_zygote_config);
}

// A change of user clears the request to die with the supervisor.
Result<> give_up_root(const ZygoteConfig& config) {
  if (auto became = become(config.identity); !became) return became;
  // Shuts workers out of each other's memory, also where no change of user has done so.
  if (::geteuid() != 0) ::prctl(PR_SET_DUMPABLE, 0);
  return die_with_parent(config.supervisor);
}

Result<control::WarmState> warm_up_and_give_up_root(const ZygoteConfig& config,
                                                    Channel& supervisor) {
  const bool is_late = !config.warmup.as_user && ::geteuid() != config.identity.uid;
  if (is_late) log::warning("the warm-up runs as root (Q.webserver.warmupAsUser)");
  return (is_late ? die_with_parent(config.supervisor) : give_up_root(config))
      .and_then([&] { return Warmup::run(config, supervisor); })
      .and_then([&](const Warmup& warmup) {
        return (is_late ? give_up_root(config) : Result<>{}).and_then([&] {
          return warmup.settle(config);
        });
      });
}

// Whoever writes a php.ini can load an extension, and must not thereby run code as root.
bool has_customers_ini(const ZygoteConfig& config) {
  return config.shares_machine && config.warmup.as_user && !config.ini_path.empty() &&
         !only_root_controls_file(config.ini_path);
}

// Otherwise PHP starts before root is given up, as in php-fpm's master: php.ini may be for root's
// eyes only.
Result<control::ZygoteReady> start(ZygoteSetup& setup) {
  auto taken = take_config();
  if (!taken) return fail(taken.error());
  const ZygoteConfig& config = setup.config = std::move(*taken);
  log::use_json(config.logs_json);
  log::name_application(config.application);
  if (has_customers_ini(config)) {
    if (auto given_up = give_up_root(config); !given_up) return fail(given_up.error());
  }
  if (config.warmup && !config.fork_per_request) Snapshot::prepare_process();
  if (is_channel(kMasterChannelFd)) {
    ::fcntl(kMasterChannelFd, F_SETFD, FD_CLOEXEC);
    fork_master_during_start(Fd{kMasterChannelFd}, setup);
  }
  auto ready = start_engine(config);
  if (!ready) return ready;
  ready->sessions = find_session_files();
  if (setup.checks_apcu && is_apcu_locked(config.identity)) {
    setup.supervisor.send(control::ApcuLocked{});
    return fail("APCu is locked");
  }
  if (!config.warmup) return give_up_root(config).map([&] { return *ready; });
  const auto warm = warm_up_and_give_up_root(config, setup.supervisor);
  if (!warm) return fail(warm.error());
  ready->warm = *warm;
  return ready;
}

int run() {
  ::fcntl(kZygoteChannelFd, F_SETFD, FD_CLOEXEC);
  ZygoteSetup setup{Channel{Fd{kZygoteChannelFd}}};
  Channel& supervisor = setup.supervisor;
  auto signals = take_over_signals();
  const auto ready = signals ? start(setup) : fail(signals.error());
  if (!ready) {
    supervisor.send(control::Failed{decltype(control::Failed::reason){ready.error().message}});
    return EXIT_FAILURE;
  }
  supervisor.send(*ready);
  Zygote{std::move(supervisor), std::move(*signals)}.run();
  return EXIT_SUCCESS;
}

}  // namespace
}  // namespace velocity

int main(int argc, char** /*argv*/) {
  if (argc > 1 || !velocity::is_channel(velocity::kZygoteChannelFd)) {
    fmt::print(stderr,
               "velocity-php {} runs PHP for the Velocity server. Start velocity instead.\n",
               VELOCITY_VERSION);
    return velocity::kUsageStatus;
  }
  ::prctl(PR_SET_NAME, "velocity-php");  // A start from a descriptor names it after that.
  // Without exit handlers: PHP is never shut down, since its shared memory may still be in use.
  ::_exit(velocity::run());
}
