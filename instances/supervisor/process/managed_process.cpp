#include "instances/supervisor/process/managed_process.h"

#include <fcntl.h>
#include <sys/mman.h>

#include <csignal>
#include <filesystem>

#include "core/settings/settings.h"
#include "core/system/files.h"
#include "core/system/process.h"
#include "core/system/resource_limits.h"
#include "php_binary.h"

namespace velocity {
namespace {

// A channel to each instance, and what PHP opens as it starts.
constexpr std::uint64_t kZygoteDescriptorsMin = kInstancesMax + 64;

constexpr Duration kPhpStartLimit = std::chrono::seconds{60};
constexpr Duration kUnlimitedWarmupPatience = std::chrono::hours{1};

// Looked up once, because an upgrade can replace the running executable.
const std::string& zygote_executable() {
  static const std::string path = [] {
    std::error_code ignored;
    auto program = std::filesystem::read_symlink("/proc/self/exe", ignored);
    program.replace_filename("velocity-php");
    if (!std::filesystem::exists(program, ignored)) program += kPhpSeries;
    return program;
  }();
  return path;
}

[[noreturn]] void exec_zygote(const Fd& channel, const Fd& config, const Fd& master_channel) {
  // Out of the way first, since each may have another's number.
  const int high_channel = ::fcntl(channel.borrow(), F_DUPFD, kMasterChannelFd + 1);
  const int high_config = ::fcntl(config.borrow(), F_DUPFD, kMasterChannelFd + 1);
  const int high_master = ::fcntl(master_channel.borrow(), F_DUPFD, kMasterChannelFd + 1);
  ::dup2(::open("/dev/null", O_RDONLY), STDIN_FILENO);
  ::dup2(high_channel, kZygoteChannelFd);
  ::dup2(high_config, kZygoteConfigFd);
  if (::dup2(high_master, kMasterChannelFd) < 0) ::close(kMasterChannelFd);
  ::closefrom(kMasterChannelFd + 1);
  // PHP and the programs that it runs use select(), which fails from descriptor 1024 on.
  restore_descriptor_limit(kZygoteDescriptorsMin);

  ::unsetenv(kTokenVariable);

  const char* path = zygote_executable().c_str();
  ::execl(path, path, nullptr);
  const Error error = fail_errno("cannot run {}", path).value();
  Channel{Fd{kZygoteChannelFd}}.send(control::Failed{control::Text<2048>{error.message}});
  ::_exit(EXIT_FAILURE);
}

}  // namespace

Result<std::unique_ptr<ManagedProcess>> ManagedProcess::fork(uring::Loop& loop, Children& children,
                                                             const std::function<void(Fd)>& main,
                                                             Events events) {
  raise_soft_limits();
  auto ends = make_packet_pair();
  if (!ends) return fail(ends.error());
  const pid_t pid = ::fork();
  if (pid < 0) return fail_errno("cannot fork");
  if (pid == 0) main(std::move(ends->second));
  return std::make_unique<ManagedProcess>(loop, children, pid, std::move(ends->first),
                                          std::move(events));
}

Result<std::unique_ptr<ManagedProcess>> ManagedProcess::start_zygote(uring::Loop& loop,
                                                                     Children& children,
                                                                     const ZygoteConfig& config,
                                                                     Events events,
                                                                     const Fd& master_channel) {
  zygote_executable();
  const auto file = make_config_file(config);
  if (!file) return fail(file.error());
  return fork(
      loop, children, [&](Fd channel) { exec_zygote(channel, *file, master_channel); },
      std::move(events));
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
  Fd file{::memfd_create("velocity-config", MFD_CLOEXEC)};
  if (!file) return fail_errno("cannot pass the settings to PHP");
  if (auto written = write_all(file.borrow(), encode_zygote_config(config)); !written) {
    return fail(written.error());
  }
  ::lseek(file.borrow(), 0, SEEK_SET);
  return file;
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
