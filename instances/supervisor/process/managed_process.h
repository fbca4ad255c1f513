// A zygote, a PHP master or an instance, as the supervisor sees it: a child with a control channel.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "core/protocol/zygote_config.h"
#include "instances/supervisor/process/children.h"
#include "instances/supervisor/process/program.h"
#include "uring/loop_channel.h"

namespace velocity {

class ManagedProcess {
 public:
  // Neither may destroy it. `why` is the reason that the process gave, or else how it ended.
  struct Events {
    std::function<void(const control::Message&, PacketFds&)> on_message;
    std::function<void(const std::string& why)> on_end;
  };

  // The process finds its channel as descriptor 3, and so on for those that are `passed`.
  struct Command {
    const Program& program;
    const char* argument = nullptr;
    std::vector<int> passed;
    bool runs_php = false;
  };
  static Result<std::unique_ptr<ManagedProcess>> start(uring::Loop& loop, Children& children,
                                                       const Command& command, Events events);
  // With `master_channel`, the zygote leaves a master behind, which speaks on that.
  static Result<std::unique_ptr<ManagedProcess>> start_zygote(uring::Loop& loop, Children& children,
                                                              const Program& php,
                                                              const ZygoteConfig& config,
                                                              Events events,
                                                              const Fd& master_channel = Fd{});

  // For a process that another forks, and that gives its pid with control::Forked.
  ManagedProcess(uring::Loop& loop, Children& children, Fd channel, Events events);
  ManagedProcess(uring::Loop& loop, Children& children, pid_t pid, Fd channel, Events events);

  // Zero until it is known.
  [[nodiscard]] pid_t pid() const { return child_ ? child_->pid() : 0; }
  [[nodiscard]] bool running() const { return child_ ? child_->running() : channel_.has_value(); }
  void send(const control::Message& message, PacketFds fds = {});
  void kill();
  // Closes the channel, from outside its callbacks. A zygote then exits with its last worker.
  void hang_up() { channel_.reset(); }

 private:
  void adopt(pid_t pid);
  void give_up();
  void hear(const control::Message& message, PacketFds& fds);
  void on_exit(int wait_status);

  Events events_;
  Children& children_;
  MemoryFiles* memory_files_;
  std::optional<Child> child_;
  std::optional<uring::LoopChannel> channel_;
  std::string failure_;
  uring::Task give_up_;
};

// What velocity-php reads its configuration from.
Result<Fd> make_config_file(const ZygoteConfig& config);

// How long a zygote may take to become ready; zero for no limit. It ends a late warm-up itself,
// and names the line, so this is for one that cannot.
Duration start_limit(const ZygoteConfig& config);
// The same for a command that waits for it, which never waits without a limit.
Duration start_patience(const ZygoteConfig& config);
// `why` is from `on_end`.
Error explain_failed_start(const ZygoteConfig& config, const std::string& why);

}  // namespace velocity
