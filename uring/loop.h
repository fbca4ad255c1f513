// The event loop of one thread, and the handles through which objects use it.
//
// A turn runs the scheduled tasks, submits all I/O in one batch, sleeps, and runs callbacks and
// then timers. No callback runs inside the call that asked for it. A handle may be destroyed at
// any time but during its own callback, and must not outlive the loop.
#pragma once

#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "core/base/intrusive_list.h"
#include "uring/backend.h"

namespace velocity::uring {

class Task;
class Timer;

class Loop {
 public:
  explicit Loop(std::unique_ptr<Backend> backend) : backend_{std::move(backend)} {}

  // As of the last wake-up. The reference stays valid.
  [[nodiscard]] const Time& now() const { return now_; }

  void run();
  void stop() { stopped_ = true; }

 private:
  friend class Descriptor;
  friend class Operation;
  friend class Task;
  friend class Timer;

  void run_tasks();
  void run_timers();
  [[nodiscard]] Duration sleep_limit() const;

  void place_timer(Timer& timer, Time key);
  void remove_timer(Timer& timer);
  void sift_timer(std::size_t position);

  std::unique_ptr<Backend> backend_;
  Time now_ = Clock::now();
  IntrusiveList<Task> tasks_;
  IntrusiveList<Task> bulk_tasks_;
  std::vector<Timer*> timers_;  // A binary heap.
  bool stopped_ = false;
};

// Owns a descriptor that operations use, and closes it after what they have queued, so that none
// of that meets a reused number. Declare it before those operations.
class Descriptor {
 public:
  Descriptor(Loop& loop, Fd fd) : loop_{loop}, fd_{std::move(fd)} {}
  ~Descriptor() { close(); }

  [[nodiscard]] int borrow() const { return fd_.borrow(); }
  void close() {
    if (fd_) loop_.backend_->close(std::move(fd_));
  }

 private:
  Loop& loop_;
  Fd fd_;
};

// One kind of I/O on one descriptor. A negative result is an errno, and ends the operation.
class Operation {
 public:
  using Callback = decltype(OperationState::callback);

  Operation(Loop& loop, Callback callback) : loop_{loop}, state_{std::move(callback)} {}
  Operation(const Operation&) = delete;
  Operation& operator=(const Operation&) = delete;
  ~Operation() { forget(); }

  // These report again and again, and starting one that is running changes nothing.

  // Each result is a non-blocking descriptor, which the callback must take.
  void accept(int listener) { start(Kind::kAccept, listener); }
  // The bytes live as long as the callback. A result of 0 is the end of the stream.
  void receive(int socket) { start(Kind::kReceive, socket); }
  // Report once if the descriptor is ready, and again whenever it becomes so after an EAGAIN.
  // A report may be spurious.
  void watch_readable(int fd) { start(Kind::kReadable, fd); }
  void watch_writable(int fd) { start(Kind::kWritable, fd); }

  // Reports once, in the next turn: it never waits for room, but comes back short or with EAGAIN.
  // Until then, this handle, the message and its bytes must stay.
  void send(int socket, const msghdr& message, int flags = 0);
  // Its sends are among thousands, so another thread may make them, and report some turns later.
  void note_bulk() { state_.is_bulk = true; }

  // What the kernel has already accepted or received is still reported, and then ECANCELED.
  void stop();
  // Stops with no further report.
  void forget();

  // Whether a report can still come.
  [[nodiscard]] bool active() const { return state_.slot != OperationState::kNoSlot; }

 private:
  using Kind = OperationState::Kind;

  void start(Kind kind, int fd);

  Loop& loop_;
  OperationState state_;
};

// Work for the end of the turn, done once however often it was scheduled.
class Task {
 public:
  Task(Loop& loop, std::function<void()> work) : loop_{loop}, work_{std::move(work)} {}

  void schedule() {
    if (std::exchange(is_bulk_, false) || !link_.linked()) loop_.tasks_.push_back(link_);
  }
  // For one of thousands. A turn runs only a few hundred of those, so that other work goes on.
  void schedule_in_bulk() {
    if (link_.linked()) return;
    is_bulk_ = true;
    loop_.bulk_tasks_.push_back(link_);
  }

 private:
  friend class Loop;

  Loop& loop_;
  std::function<void()> work_;
  ListLink<Task> link_{this};
  bool is_bulk_ = false;  // It waits among the loop's bulk tasks.
};

// Most deadlines are only ever postponed, so that costs one store: the timer keeps its place in
// the heap, and moves when that place comes up.
class Timer {
 public:
  Timer(Loop& loop, std::function<void()> on_expiry)
      : loop_{loop}, on_expiry_{std::move(on_expiry)} {}
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;
  ~Timer() { loop_.remove_timer(*this); }

  void set(Time deadline) {
    deadline_ = deadline;
    if (deadline < key_) loop_.place_timer(*this, deadline);
  }
  void set_in(Duration delay) { set(loop_.now() + delay); }
  void cancel() { deadline_ = kNever; }
  [[nodiscard]] Time deadline() const { return deadline_; }

 private:
  friend class Loop;

  Loop& loop_;
  std::function<void()> on_expiry_;
  Time deadline_ = kNever;
  Time key_ = kNever;  // Never after the deadline; kNever when not in the heap.
  std::size_t position_ = 0;
};

}  // namespace velocity::uring
