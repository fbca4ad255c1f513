// velocity-cluster: the one process of a server that speaks to Redis. It has no privileges, and no
// client's socket.
#include <sys/prctl.h>
#include <sys/socket.h>

#include <csignal>

#include "core/base/log.h"
#include "core/protocol/memory_file.h"
#include "core/system/files.h"
#include "instances/cluster/process/relay.h"
#include "instances/shared/config/encoding.h"
#include "uring/loop_channel.h"

namespace velocity::cluster {
namespace {

Result<RedisChannel::Address> address_of(const ClusterAccess& access) {
  const auto url = RedisUrl::parse(access.redis);
  if (!url) return fail(url.error());
  const auto tls = url->secure ? make_tls_client(access.roots) : TlsClient{};
  if (!tls) return fail(tls.error());
  // Redis itself has one set of channels for all its databases.
  return RedisChannel::Address{*url, *tls,
                               fmt::format("velocity:{}:{}", url->database, access.name)};
}

class Process {
 public:
  explicit Process(uring::Loop& loop)
      : loop_{loop},
        supervisor_{loop, Fd{kClusterChannelFd},
                    [this](const control::Message& message, PacketFds& fds) { hear(message, fds); },
                    [&loop](const Error&) { loop.stop(); }} {}

 private:
  void hear(const control::Message& message, PacketFds& fds) {
    if (std::holds_alternative<control::Inherit>(message)) {
      shared_.push_back(std::move(fds[0]));
    } else if (std::holds_alternative<control::Configure>(message)) {
      if (const Result<> configured = configure(fds); !configured) {
        supervisor_.send(control::Failed{control::Text<2048>{configured.error().message}});
        ::_exit(EXIT_FAILURE);
      }
    } else if (std::holds_alternative<control::MemoryFile>(message)) {
      supervisor_.send(message, {open_own_memory_file()});
    } else if (std::holds_alternative<control::Drain>(message) && relay_) {
      relay_->leave();
    }
  }

  Result<> configure(PacketFds& fds) {
    auto config = read_all(fds[0].borrow()).and_then(decode_config<ClusterConfig>);
    if (!config) return fail(config.error());
    log::use_json(config->logs_json);
    auto scoreboard = Scoreboard::receive(config->scoreboard, shared_);
    if (!scoreboard) return fail(scoreboard.error());
    auto wake_fd = scoreboard->push().make_wake_fd();
    if (!wake_fd) return fail(wake_fd.error());
    Configuration configuration{std::move(*config), std::move(*scoreboard), std::move(fds[1]),
                                std::move(*wake_fd)};
    if (!relay_) return start(std::move(configuration));
    relay_->adopt(std::move(configuration));
    return {};
  }

  Result<> start(Configuration configuration) {
    const ClusterConfig& config = configuration.config;
    auto address = become(config.identity)
                       .and_then(renounce_capabilities)
                       .and_then([&] { return die_with_parent(config.supervisor); })
                       .and_then([&] { return address_of(config.access); });
    if (!address) return fail(address.error());
    const std::uint64_t earlier_processes = config.earlier_processes;
    relay_.emplace(loop_, std::move(*address), earlier_processes, std::move(configuration));
    return {};
  }

  uring::Loop& loop_;
  std::deque<Fd> shared_;
  std::optional<Relay> relay_;
  uring::LoopChannel supervisor_;
};

}  // namespace
}  // namespace velocity::cluster

int main() {
  using namespace velocity;
  // Before it is told the password: PHP may run as the same user.
  ::prctl(PR_SET_DUMPABLE, 0);
  ::prctl(PR_SET_NAME, "velocity-cluster");
  std::signal(SIGPIPE, SIG_IGN);

  int type = 0;
  if (socklen_t bytes = sizeof type;
      ::getsockopt(kClusterChannelFd, SOL_SOCKET, SO_TYPE, &type, &bytes) != 0 ||
      type != SOCK_SEQPACKET) {
    log::error("velocity-cluster is only for the supervisor; Q.webserver.cluster.redis starts it");
    return 2;
  }
  auto backend = uring::make_epoll_backend();
  if (!backend) {
    log::error("{}", backend.error().message);
    return EXIT_FAILURE;
  }
  uring::Loop loop{std::move(*backend)};
  cluster::Process process{loop};
  loop.run();
  ::_exit(EXIT_SUCCESS);  // Destructors would wait for a thread that is still connecting.
}
