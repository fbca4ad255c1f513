// Where a worker is between its order and its end. Its parent reports on the process, and the
// worker itself speaks on the channel, so the two advance in any order. It has no socket and no
// clock.
//
//   process:  kOrdered -on_spawned-> kRunning -on_exited-> kExited
//                 '--- forget, or the last on_kill ---> kForgotten
//   channel:  kAwaitingHello -on_hello-> kOpen -hang_up-> kHungUp -end-> kOver
//   reason:   kUnexplained -explain_end-> kExplained -on_fault-> kFaulty
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <utility>

namespace velocity {

class WorkerLife {
 public:
  // The parent that was asked may be stuck or dying, so a kill is repeated.
  static constexpr unsigned kKillsMax = 10;

  enum class Process : std::uint8_t {
    kOrdered,
    kRunning,
    kExited,
    kForgotten,  // No word of its exit is to be expected.
  };
  enum class Channel : std::uint8_t { kAwaitingHello, kOpen, kHungUp, kOver };

  void on_spawned(pid_t pid) {
    pid_ = pid;
    if (process_ == Process::kOrdered) process_ = Process::kRunning;
  }
  void on_exited(int wait_status) {
    process_ = Process::kExited;
    wait_status_ = wait_status;
  }
  void forget() {
    if (may_be_alive()) process_ = Process::kForgotten;
  }
  void on_kill() {
    if (++kills_ == kKillsMax) forget();
  }

  void on_hello() {
    if (channel_ == Channel::kAwaitingHello) channel_ = Channel::kOpen;
  }
  // Each of these is true only the first time, so that a thing is done or logged once.
  bool hang_up() {
    if (has_hung_up()) return false;
    channel_ = Channel::kHungUp;
    return true;
  }
  // It also needs the process to have gone.
  bool end() {
    if (channel_ != Channel::kHungUp || may_be_alive()) return false;
    channel_ = Channel::kOver;
    return true;
  }
  bool explain_end() {
    if (end_is_explained()) return false;
    reason_ = Reason::kExplained;
    return true;
  }
  bool on_fault() { return std::exchange(reason_, Reason::kFaulty) != Reason::kFaulty; }

  [[nodiscard]] Process process() const { return process_; }
  [[nodiscard]] Channel channel() const { return channel_; }
  [[nodiscard]] pid_t pid() const { return pid_; }  // 0 until it is spawned.
  [[nodiscard]] bool may_be_alive() const { return process_ <= Process::kRunning; }
  [[nodiscard]] bool has_hung_up() const { return channel_ >= Channel::kHungUp; }
  [[nodiscard]] bool is_ready() const { return channel_ == Channel::kOpen && pid_ != 0; }
  [[nodiscard]] bool end_is_explained() const { return reason_ != Reason::kUnexplained; }
  // The wait status of an exit for which no reason is known.
  [[nodiscard]] std::optional<int> unexplained_exit() const {
    if (process_ != Process::kExited || end_is_explained()) return std::nullopt;
    return wait_status_;
  }

 private:
  enum class Reason : std::uint8_t {
    kUnexplained,
    kExplained,  // It was meant to end, or the log says why it does.
    kFaulty,     // The log says how it broke the protocol.
  };

  Process process_ = Process::kOrdered;
  Channel channel_ = Channel::kAwaitingHello;
  Reason reason_ = Reason::kUnexplained;
  pid_t pid_ = 0;
  int wait_status_ = 0;
  unsigned kills_ = 0;
};

}  // namespace velocity
