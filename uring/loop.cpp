#include "uring/loop.h"

#include <algorithm>
#include <cassert>

namespace velocity::uring {
namespace {

constexpr Duration kSleepMax = std::chrono::hours{1};
// As many sends take about a millisecond, and a quarter of io_uring's submission queue.
constexpr unsigned kBulkTasksPerTurn = 256;

}  // namespace

void Loop::run() {
  stopped_ = false;
  for (run_tasks(); !stopped_; run_tasks()) {
    backend_->wait(sleep_limit());
    now_ = Clock::now();
    backend_->run_callbacks();
    run_timers();
  }
}

// What these tasks schedule waits for the next turn, so that no task can starve I/O.
void Loop::run_tasks() {
  IntrusiveList<Task> due;
  while (Task* task = tasks_.front()) due.push_back(task->link_);
  for (unsigned left = kBulkTasksPerTurn; left > 0 && !bulk_tasks_.empty(); --left) {
    Task& task = *bulk_tasks_.front();
    task.is_bulk_ = false;
    due.push_back(task.link_);
  }
  while (Task* task = due.front()) {
    task->link_.unlink();
    task->work_();
  }
}

void Loop::run_timers() {
  while (!timers_.empty() && timers_.front()->key_ <= now_) {
    Timer& timer = *timers_.front();
    remove_timer(timer);
    if (timer.deadline_ > now_) {
      timer.set(timer.deadline_);
    } else {
      timer.cancel();
      timer.on_expiry_();
    }
  }
}

Duration Loop::sleep_limit() const {
  if (!tasks_.empty() || !bulk_tasks_.empty()) return Duration::zero();
  if (timers_.empty()) return kSleepMax;
  return std::clamp(timers_.front()->key_ - now_, Duration::zero(), kSleepMax);
}

void Loop::place_timer(Timer& timer, Time key) {
  if (timer.key_ == kNever) {
    timer.position_ = timers_.size();
    timers_.push_back(&timer);
  }
  timer.key_ = key;
  sift_timer(timer.position_);
}

void Loop::remove_timer(Timer& timer) {
  if (std::exchange(timer.key_, kNever) == kNever) return;
  timers_[timer.position_] = timers_.back();
  timers_.pop_back();
  if (timer.position_ < timers_.size()) sift_timer(timer.position_);
}

void Loop::sift_timer(std::size_t position) {
  Timer* const moving = timers_[position];
  const auto pull_from = [&](std::size_t source) {
    timers_[position] = timers_[source];
    timers_[position]->position_ = position;
    position = source;
  };
  while (position > 0 && moving->key_ < timers_[(position - 1) / 2]->key_) {
    pull_from((position - 1) / 2);
  }
  for (std::size_t child = 2 * position + 1; child < timers_.size(); child = 2 * position + 1) {
    if (child + 1 < timers_.size() && timers_[child + 1]->key_ < timers_[child]->key_) ++child;
    if (moving->key_ <= timers_[child]->key_) break;
    pull_from(child);
  }
  timers_[position] = moving;
  moving->position_ = position;
}

void Operation::start(Kind kind, int fd) {
  assert(!active() || (state_.kind == kind && state_.fd == fd && kind != Kind::kSend));
  if (std::exchange(state_.wanted, true)) return;
  state_.kind = kind;
  state_.fd = fd;
  loop_.backend_->start(state_);
}

void Operation::send(int socket, const msghdr& message, int flags) {
  state_.message = &message;
  state_.send_flags = flags | MSG_DONTWAIT | MSG_NOSIGNAL;
  start(Kind::kSend, socket);
}

void Operation::stop() {
  if (std::exchange(state_.wanted, false)) loop_.backend_->stop(state_);
}

void Operation::forget() {
  state_.wanted = false;
  if (active()) loop_.backend_->forget(state_);
}

}  // namespace velocity::uring
