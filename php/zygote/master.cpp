#include "php/zygote/master.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <thread>

#include "core/protocol/memory_file.h"
#include "core/system/files.h"
#include "php/cgi/launch.h"
#include "php/zend/api.h"
#include "php/zend/ini_entries.h"

namespace velocity {
namespace {

constexpr std::chrono::microseconds kAdoptionInterval{100};

// PHP's callback takes no argument.
struct MasterStart {
  Fd channel;
  ZygoteSetup* setup = nullptr;
} master_start;

// Forks twice, which makes the new process a child of the supervisor, since that is a subreaper.
// True in the new process. If there is none, its channel says why.
bool fork_for_supervisor(Fd& channel) {
  const auto fork_or_tell = [&] {
    const pid_t pid = ::fork();
    if (pid < 0) {
      const Error error = fail_errno("cannot fork").value();
      Channel{std::move(channel)}.send(control::Failed{control::Text<2048>{error.message}});
    }
    return pid;
  };
  if (const pid_t forked = fork_or_tell(); forked != 0) {
    if (forked > 0) ::waitpid(forked, nullptr, 0);
    return false;
  }
  const pid_t first_parent = ::getpid();
  if (fork_or_tell() != 0) ::_exit(EXIT_SUCCESS);
  while (::getppid() == first_parent) std::this_thread::sleep_for(kAdoptionInterval);
  return true;
}

// Exits when the channel ends.
Channel::Received await_supervisor(Channel& supervisor) {
  for (;;) {
    supervisor.flush();
    auto received = supervisor.receive();
    if (!received) ::_exit(EXIT_SUCCESS);
    if (std::optional<Channel::Received>& next = *received) return std::move(*next);
    pollfd events{supervisor.fd(),
                  static_cast<short>(supervisor.has_unsent() ? POLLIN | POLLOUT : POLLIN), 0};
    ::poll(&events, 1, -1);
  }
}

// In a new zygote. Only the warm-up differs between the generations of a release.
void receive_setup(const control::Fork& fork, PacketFds fds, ZygoteSetup& setup) {
  setup.supervisor = Channel{std::move(fds[0])};
  setup.supervisor.send(control::Forked{::getpid()});
  await_supervisor(setup.supervisor);  // So that no zygote runs which the supervisor cannot kill.

  auto config = read_all(fds[1].borrow()).and_then(decode_zygote_config);
  if (!config) {
    setup.supervisor.send(control::Failed{control::Text<2048>{config.error().message}});
    ::_exit(EXIT_FAILURE);
  }
  setup.config.warmup = std::move(config->warmup);
  setup.checks_apcu = fork.checks_apcu != 0;
}

// What is left of PHP's start reads these files, which may be for root's eyes only.
bool zygotes_need_root(const ZygoteConfig& config) {
  return (config.warmup && !config.warmup.as_user) || !ini_text("opcache.preload").empty() ||
         !ini_text("opcache.blacklist_filename").empty();
}

// Returns only in a new zygote.
void run_master(Channel supervisor, ZygoteSetup& setup) {
  std::ignore = std::move(setup.supervisor).release();
  if (!zygotes_need_root(setup.config) && !become(setup.config.identity)) ::_exit(EXIT_FAILURE);
  if (!die_with_parent(setup.config.supervisor)) ::_exit(EXIT_FAILURE);
  if (::geteuid() != 0) ::prctl(PR_SET_DUMPABLE, 0);  // Workers run as the same user.
  ::prctl(PR_SET_NAME, "velocity-master");
  supervisor.send(control::Forked{::getpid()});
  for (;;) {
    auto [message, fds] = await_supervisor(supervisor);
    if (std::holds_alternative<control::MemoryFile>(message)) {
      supervisor.send(message, {open_own_memory_file()});
    }
    const auto* fork = std::get_if<control::Fork>(&message);
    if (fork == nullptr || !fork_for_supervisor(fds[0])) continue;
    ::prctl(PR_SET_NAME, "velocity-php");
    return receive_setup(*fork, std::move(fds), setup);
  }
}

zend_result fork_master() {
  keep_ini_for_cgi(master_start.setup->config);
  Fd channel = std::move(master_start.channel);
  if (fork_for_supervisor(channel)) run_master(Channel{std::move(channel)}, *master_start.setup);
  return SUCCESS;
}

}  // namespace

// OPcache puts a callback of its own here, which calls the one that it found before all else.
void fork_master_during_start(Fd master_channel, ZygoteSetup& setup) {
  master_start = {std::move(master_channel), &setup};
  zend_post_startup_cb = fork_master;
}

}  // namespace velocity
