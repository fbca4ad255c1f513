#include "php/master.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <thread>

#include "core/protocol/memory_file.h"
#include "core/system/files.h"
#include "php/sapi/api.h"
#include "php/sapi/cgi_launch.h"
#include "php/sapi/ini_overrides.h"

namespace velocity {
namespace {

constexpr std::chrono::microseconds kAdoptionInterval{100};

// PHP's callback takes no argument.
struct MasterStart {
  Fd channel;
  ZygoteOrder* order = nullptr;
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
void take_order(const control::Fork& fork, PacketFds fds, ZygoteOrder& order) {
  order.supervisor = Channel{std::move(fds[0])};
  order.supervisor.send(control::Forked{::getpid()});
  await_supervisor(order.supervisor);  // So that no zygote runs which the supervisor cannot kill.

  auto config = read_all(fds[1].borrow()).and_then(decode_zygote_config);
  if (!config) {
    order.supervisor.send(control::Failed{control::Text<2048>{config.error().message}});
    ::_exit(EXIT_FAILURE);
  }
  order.config.warmup = std::move(config->warmup);
  order.checks_apcu = fork.checks_apcu != 0;
}

// What is left of PHP's start reads these files, which may be for root's eyes only.
bool zygotes_need_root(const ZygoteConfig& config) {
  const auto is_set = [](std::string_view name) {
    const zend_ini_entry* entry = find_ini_entry(name);
    return entry != nullptr && entry->value != nullptr && ZSTR_LEN(entry->value) > 0;
  };
  return (config.warmup && !config.warmup.as_user) || is_set("opcache.preload") ||
         is_set("opcache.blacklist_filename");
}

// Returns only in a new zygote.
void run_master(Channel supervisor, ZygoteOrder& order) {
  std::ignore = std::move(order.supervisor).release();
  if (!zygotes_need_root(order.config) && !become(order.config.identity)) ::_exit(EXIT_FAILURE);
  if (!die_with_parent(order.config.supervisor)) ::_exit(EXIT_FAILURE);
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
    return take_order(*fork, std::move(fds), order);
  }
}

zend_result fork_master() {
  keep_ini_for_cgi(master_start.order->config);
  Fd channel = std::move(master_start.channel);
  if (fork_for_supervisor(channel)) run_master(Channel{std::move(channel)}, *master_start.order);
  return SUCCESS;
}

}  // namespace

// OPcache puts a callback of its own here, which calls the one that it found before all else.
void fork_master_during_start(Fd master_channel, ZygoteOrder& order) {
  master_start = {std::move(master_channel), &order};
  zend_post_startup_cb = fork_master;
}

}  // namespace velocity
