// velocity-php: starts PHP, gives up root, runs the warm-up, and becomes the zygote.

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include <cstdio>

#include "core/base/log.h"
#include "core/protocol/channel.h"
#include "core/protocol/zygote_config.h"
#include "core/system/files.h"
#include "php/rewind/snapshot.h"
#include "php/sapi/engine.h"
#include "php/signals.h"
#include "php/warmup/warmup.h"
#include "php/zygote.h"

namespace velocity {
namespace {

constexpr int kUsageStatus = 2;

bool has_control_channel() {
  int type = 0;
  socklen_t bytes = sizeof type;
  return ::getsockopt(kZygoteChannelFd, SOL_SOCKET, SO_TYPE, &type, &bytes) == 0 &&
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

// PHP starts before root is given up, as in php-fpm's master: php.ini may be for root's eyes only.
Result<control::ZygoteReady> start(Channel& supervisor) {
  const auto config = take_config();
  if (!config) return fail(config.error());
  log::use_json(config->logs_json);
  if (config->warmup && !config->fork_per_request) Snapshot::prepare_process();
  auto ready = start_engine(*config);
  if (!ready) return ready;
  if (!config->warmup) return give_up_root(*config).map([&] { return *ready; });
  const auto warm = warm_up_and_give_up_root(*config, supervisor);
  if (!warm) return fail(warm.error());
  ready->warm = *warm;
  return ready;
}

int run() {
  ::fcntl(kZygoteChannelFd, F_SETFD, FD_CLOEXEC);
  Channel supervisor{Fd{kZygoteChannelFd}};
  auto signals = take_over_signals();
  const auto ready = signals ? start(supervisor) : fail(signals.error());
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
  if (argc > 1 || !velocity::has_control_channel()) {
    fmt::print(stderr,
               "velocity-php {} runs PHP for the Velocity server. Start velocity instead.\n",
               VELOCITY_VERSION);
    return velocity::kUsageStatus;
  }
  // Without exit handlers: PHP is never shut down, since its shared memory may still be in use.
  ::_exit(velocity::run());
}
