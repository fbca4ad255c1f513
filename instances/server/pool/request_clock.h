// How long a script has run: wall time, less what it spent paused by a slow reader.
#pragma once

#include "uring/loop.h"

namespace velocity {

class RequestClock {
 public:
  RequestClock(uring::Loop& loop, std::function<void()> on_expiry)
      : loop_{loop}, timer_{loop, std::move(on_expiry)} {}

  void start(Duration limit) {
    limit_ = limit;
    left_ = Duration::zero();
    timer_.set(deadline_after(loop_.now(), limit));
  }
  void restart() { start(limit_); }
  // Once it has expired: asks again then.
  void postpone(Time deadline) { timer_.set(deadline); }
  void stop() {
    left_ = Duration::zero();
    timer_.cancel();
  }

  void pause() {
    if (timer_.deadline() == kNever) return;
    left_ = std::max(timer_.deadline() - loop_.now(), Duration{1});
    timer_.cancel();
  }
  void resume() {
    if (left_ != Duration::zero()) timer_.set_in(std::exchange(left_, Duration::zero()));
  }

 private:
  uring::Loop& loop_;
  uring::Timer timer_;
  Duration limit_{};
  Duration left_{};  // Above zero while paused.
};

}  // namespace velocity
