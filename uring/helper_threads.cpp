#include "uring/helper_threads.h"

#include <pthread.h>
#include <sys/eventfd.h>

namespace velocity::uring {

HelperThreads::HelperThreads(Loop& loop)
    : wake_{loop, Fd{::eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC)}},
      woken_{loop, [this](int, std::string_view) { deliver(); }} {
  woken_.watch_readable(wake_.borrow());
}

void HelperThreads::run(Callback work, std::weak_ptr<Callback> on_done) {
  std::unique_lock lock{mutex_};
  waiting_.push_back({std::move(work), std::move(on_done)});
  if (waiting_.size() > idle_threads_ && threads_ < kThreadsMax && start_thread()) ++threads_;
  if (threads_ == 0) return do_first(lock);
  has_errand_.notify_one();
}

void HelperThreads::run_to_end(Callback work, Callback on_done) {
  const auto place = owned_.emplace(owned_.end());
  *place = std::make_shared<Callback>([this, place, on_done = std::move(on_done)] {
    owned_.erase(place);
    on_done();
  });
  run(std::move(work), *place);
}

bool HelperThreads::start_thread() {
  const auto main = [](void* self) -> void* {
    static_cast<HelperThreads*>(self)->serve();
    return nullptr;
  };
  pthread_t thread{};
  return ::pthread_create(&thread, nullptr, main, this) == 0 && ::pthread_detach(thread) == 0;
}

void HelperThreads::serve() {
  for (std::unique_lock lock{mutex_};; do_first(lock)) {
    ++idle_threads_;
    has_errand_.wait(lock, [this] { return !waiting_.empty(); });
    --idle_threads_;
  }
}

void HelperThreads::do_first(std::unique_lock<std::mutex>& lock) {
  Errand errand = std::move(waiting_.front());
  waiting_.pop_front();
  lock.unlock();
  if (!errand.on_done.expired()) errand.work();
  errand.work = nullptr;
  lock.lock();
  done_.push_back(std::move(errand.on_done));
  ::eventfd_write(wake_.borrow(), 1);
}

void HelperThreads::deliver() {
  eventfd_t count = 0;
  ::eventfd_read(wake_.borrow(), &count);
  std::unique_lock lock{mutex_};
  const auto done = std::exchange(done_, {});
  lock.unlock();
  for (const auto& on_done : done) {
    if (const auto callback = on_done.lock()) (*callback)();
  }
}

}  // namespace velocity::uring
