// A zygote or an instance, as the supervisor sees it: a child with a control channel.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "core/protocol/zygote_config.h"
#include "instances/supervisor/children.h"
#include "uring/loop_channel.h"

namespace velocity {

class Subordinate {
 public:
  // Neither may destroy it. `why` is the reason that the process gave, or else how it ended.
  struct Events {
    std::function<void(const control::Message&, PacketFds&)> on_message;
    std::function<void(const std::string& why)> on_end;
  };

  // `main` runs in the child, with its end of the channel, and must not return.
  static Result<std::unique_ptr<Subordinate>> fork(uring::Loop& loop, Children& children,
                                                   const std::function<void(Fd)>& main,
                                                   Events events);
  static Result<std::unique_ptr<Subordinate>> start_zygote(uring::Loop& loop, Children& children,
                                                           const ZygoteConfig& config,
                                                           Events events);

  Subordinate(uring::Loop& loop, Children& children, pid_t pid, Fd channel, Events events);

  [[nodiscard]] pid_t pid() const { return child_.pid(); }
  [[nodiscard]] bool running() const { return child_.running(); }
  void send(const control::Message& message, PacketFds fds = {});
  void kill() const;
  // Closes the channel, from outside its callbacks. A zygote then exits with its last worker.
  void hang_up() { channel_.reset(); }

 private:
  void hear(const control::Message& message, PacketFds& fds);
  void on_exit(int wait_status);

  Events events_;
  MemoryFiles* memory_files_;
  Child child_;
  std::optional<uring::LoopChannel> channel_;
  std::string failure_;
};

// How long a zygote may take to become ready; zero for no limit. It ends a late warm-up itself,
// and names the line, so this is for one that cannot.
Duration start_limit(const ZygoteConfig& config);
// The same for a command that waits for it, which never waits without a limit.
Duration start_patience(const ZygoteConfig& config);
// `why` is from `on_end`.
Error explain_failed_start(const ZygoteConfig& config, const std::string& why);

}  // namespace velocity
