// velocity-php: starts PHP, gives up root, and becomes the zygote.

#include <fcntl.h>
#include <sys/socket.h>

#include <cstdio>

#include "core/protocol/channel.h"
#include "core/protocol/zygote_config.h"
#include "core/system/files.h"
#include "php/sapi/engine.h"
#include "php/signals.h"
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

// PHP starts before root is given up, as in php-fpm's master: php.ini may be for root's eyes only.
Result<control::ZygoteReady> start() {
  const auto config = take_config();
  if (!config) return fail(config.error());
  auto ready = start_engine(*config);
  if (!ready) return ready;
  if (auto became = become(config->identity); !became) return fail(became.error());
  if (auto watching = die_with_parent(config->supervisor); !watching) return fail(watching.error());
  return ready;
}

int run() {
  ::fcntl(kZygoteChannelFd, F_SETFD, FD_CLOEXEC);
  Channel supervisor{Fd{kZygoteChannelFd}};
  auto signals = take_over_signals();
  const auto ready = signals ? start() : fail(signals.error());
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
