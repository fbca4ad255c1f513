// A few threads for work that would block a loop. They start on first need and never end, so this
// must live until the process exits.
#pragma once

#include <condition_variable>
#include <deque>
#include <list>
#include <mutex>

#include "uring/loop.h"

namespace velocity::uring {

class HelperThreads {
 public:
  static constexpr unsigned kThreadsMax = 4;

  using Callback = std::function<void()>;

  explicit HelperThreads(Loop& loop);

  // `work` runs on a helper, and must own all that it uses. Then `on_done` runs on the loop, unless
  // its owner has let go of it. Where no thread can start, the loop does the work itself.
  void run(Callback work, std::weak_ptr<Callback> on_done);
  // For work that nobody can call off. `on_done` is also destroyed on the loop, so it can keep
  // alive what the work uses.
  void run_to_end(
      Callback work, Callback on_done = [] {});

 private:
  struct Errand {
    Callback work;
    std::weak_ptr<Callback> on_done;
  };

  bool start_thread();
  void serve();
  void do_first(std::unique_lock<std::mutex>& lock);
  void deliver();

  Descriptor wake_;
  Operation woken_;
  unsigned threads_ = 0;
  std::list<std::shared_ptr<Callback>> owned_;  // For run_to_end().

  std::mutex mutex_;  // For all that follows.
  std::condition_variable has_errand_;
  std::deque<Errand> waiting_;
  std::vector<std::weak_ptr<Callback>> done_;
  unsigned idle_threads_ = 0;
};

}  // namespace velocity::uring
