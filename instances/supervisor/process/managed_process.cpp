#include "instances/supervisor/process/managed_process.h"

#include <fcntl.h>
#include <sys/mman.h>

#include <csignal>
#include <filesystem>

#include "core/settings/server.h"
#include "core/system/files.h"
#include "core/system/process.h"
#include "core/system/resource_limits.h"

namespace velocity {
namespace {

// A channel to each instance, and what PHP opens as it starts.
constexpr std::uint64_t kZygoteDescriptorsMin = kInstancesMax + 64;

constexpr Duration kPhpStartLimit = std::chrono::seconds{60};
constexpr Duration kUnlimitedWarmupPatience = std::chrono::hours{1};

[[noreturn]] void exec_command(const ManagedProcess::Command& command, const Fd& channel) {
  std::vector<int> kept{channel.borrow()};
  kept.insert(kept.end(), command.passed.begin(), command.passed.end());
  kept.push_back(command.program.descriptor());

  // Out of the way first, since each may have another's number.
  const int end = kZygoteChannelFd + static_cast<int>(kept.size());
  for (int& descriptor : kept) descriptor = ::fcntl(descriptor, F_DUPFD, end);
  ::dup2(::open("/dev/null", O_RDONLY), STDIN_FILENO);
  for (int number = kZygoteChannelFd; const int descriptor : kept) ::dup2(descriptor, number++);
  ::closefrom(end);
  const int program = end - 1;
  ::fcntl(program, F_SETFD, FD_CLOEXEC);

  // PHP and the programs that it runs use select(), which fails from descriptor 1024 on.
  if (command.runs_php) restore_descriptor_limit(kZygoteDescriptorsMin);
  for (const char* secret : kSecretVariables) ::unsetenv(secret);

  const char* path = command.program.path().c_str();
  const std::array<const char*, 3> arguments{path, command.argument, nullptr};
  char* no_variables = nullptr;  // clearenv() leaves none at all.
  ::fexecve(program, const_cast<char* const*>(arguments.data()),
            environ != nullptr ? environ : &no_variables);
  const Error error = fail_errno("cannot run {}", path).value();
  Channel{Fd{kZygoteChannelFd}}.send(control::Failed{control::Text<2048>{error.message}});
  ::_exit(EXIT_FAILURE);
}

}  // namespace

Result<std::unique_ptr<ManagedProcess>> ManagedProcess::start(uring::Loop& loop, Children& children,
                                                              const Command& command,
                                                              Events events) {
  raise_soft_limits();
  auto ends = make_packet_pair();
  if (!ends) return fail(ends.error());

  const pid_t pid = ::fork();
  if (pid < 0) return fail_errno("cannot fork");
  if (pid == 0) exec_command(command, ends->second);
  return std::make_unique<ManagedProcess>(loop, children, pid, std::move(ends->first),
                                          std::move(events));
}

Result<std::unique_ptr<ManagedProcess>> ManagedProcess::start_zygote(
    uring::Loop& loop, Children& children, const Program& php, const ZygoteConfig& config,
    Events events, const Fd& master_channel) {
  const auto file = make_config_file(config);
  if (!file) return fail(file.error());
  Command command{.program = php, .passed = {file->borrow()}, .runs_php = true};
  if (master_channel) command.passed.push_back(master_channel.borrow());
  return start(loop, children, command, std::move(events));
}

ManagedProcess::ManagedProcess(uring::Loop& loop, Children& children, Fd channel, Events events)
    : events_{std::move(events)},
      children_{children},
      memory_files_{children.memory_files()},
      give_up_{loop, [this] { give_up(); }} {
  channel_.emplace(
      loop, std::move(channel),
      [this](const control::Message& message, PacketFds& fds) { hear(message, fds); },
      // A process closes its channel as it exits; one that does so earlier is of no more use.
      [this](const Error& error) {
        if (error.code != EPIPE) failure_ = error.message;
        kill();
      });
}

ManagedProcess::ManagedProcess(uring::Loop& loop, Children& children, pid_t pid, Fd channel,
                               Events events)
    : ManagedProcess{loop, children, std::move(channel), std::move(events)} {
  adopt(pid);
}

void ManagedProcess::adopt(pid_t pid) {
  child_.emplace(children_, pid, [this](int status) { on_exit(status); });
  if (memory_files_ != nullptr) send(control::MemoryFile{});
}

void ManagedProcess::send(const control::Message& message, PacketFds fds) {
  if (channel_) channel_->send(message, std::move(fds));
}

void ManagedProcess::kill() {
  if (child_) return child_->signal(SIGKILL);
  give_up_.schedule();
}

// A process that has not been adopted exits when its channel ends.
void ManagedProcess::give_up() {
  if (child_) return kill();
  if (!channel_) return;
  channel_.reset();
  events_.on_end(failure_.empty() ? "the PHP master did not fork it" : failure_);
}

void ManagedProcess::hear(const control::Message& message, PacketFds& fds) {
  if (const auto* failed = std::get_if<control::Failed>(&message)) {
    failure_ = failed->reason.view();
  } else if (const auto* forked = std::get_if<control::Forked>(&message)) {
    if (child_ || !children_.is_orphan(forked->pid)) return kill();
    send(message);
    adopt(forked->pid);
  } else if (std::holds_alternative<control::MemoryFile>(message)) {
    if (memory_files_ != nullptr) memory_files_->adopt(std::move(fds[0]));
  } else {
    events_.on_message(message, fds);
  }
}

void ManagedProcess::on_exit(int wait_status) {
  if (channel_) channel_->read();
  events_.on_end(failure_.empty() ? "it " + describe_exit(wait_status) : failure_);
}

Result<Fd> make_config_file(const ZygoteConfig& config) {
  return make_memory_file(encode_zygote_config(config)).map_error([](const Error& error) {
    return Error{"cannot pass the settings to PHP: " + error.message, error.code};
  });
}

Duration start_limit(const ZygoteConfig& config) {
  if (!config.warmup) return kPhpStartLimit;
  const std::chrono::duration<double> warmup{config.warmup.timeout_seconds};
  return warmup.count() == 0 ? Duration::zero()
                             : kPhpStartLimit + std::chrono::ceil<Duration>(warmup);
}

Duration start_patience(const ZygoteConfig& config) {
  const Duration limit = start_limit(config);
  return limit == Duration::zero() ? kUnlimitedWarmupPatience : limit;
}

Error explain_failed_start(const ZygoteConfig& config, const std::string& why) {
  if (why.starts_with("the warm-up ")) return {why};
  if (!config.warmup) return {"cannot start PHP: " + why};
  return {fmt::format("cannot start PHP with the warm-up {}: {}", config.warmup.name(), why)};
}

}  // namespace velocity
