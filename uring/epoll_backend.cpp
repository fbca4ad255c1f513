// The loop on level-triggered epoll, for the supervisor and for where io_uring is denied.
#include <sys/epoll.h>

#include <array>
#include <span>
#include <vector>

#include "core/base/poison.h"
#include "uring/backend.h"

namespace velocity::uring {
namespace {

using Kind = OperationState::Kind;

constexpr int kAcceptsPerTurn = 64;
constexpr int kEventsPerTurn = 256;
constexpr std::uint32_t kRegistered = OperationState::kNoSlot - 1;

// An operation's slot is kRegistered, or its index among the finished ones.
class EpollBackend final : public Backend {
 public:
  explicit EpollBackend(Fd epoll) : epoll_{std::move(epoll)} {}

  void start(OperationState& operation) override {
    if (operation.slot != OperationState::kNoSlot) forget(operation);
    if (operation.kind == Kind::kSend) return finish(operation, 0);
    operation.slot = kRegistered;
    if (set_waiter(operation, &operation) == 0) return;
    const int error = errno;
    set_waiter(operation, nullptr);
    finish(operation, -error);
  }

  void stop(OperationState& operation) override {
    forget(operation);
    finish(operation, -ECANCELED);
  }

  void forget(OperationState& operation) override {
    if (operation.slot == kRegistered) {
      set_waiter(operation, nullptr);
    } else {
      finished_[operation.slot].operation = nullptr;
    }
    operation.slot = OperationState::kNoSlot;
  }

  void close(Fd /*closed_here*/) override {}

  void wait(Duration limit) override {
    for (auto& [operation, result] : finished_) {
      if (operation == nullptr || operation->kind != Kind::kSend) continue;
      result = result_of(::sendmsg(operation->fd, operation->message, operation->send_flags));
    }
    const auto timeout = std::chrono::ceil<std::chrono::milliseconds>(limit);
    const int count = ::epoll_wait(epoll_.borrow(), events_.data(), kEventsPerTurn,
                                   finished_.empty() ? static_cast<int>(timeout.count()) : 0);
    event_count_ = std::max(count, 0);
  }

  void run_callbacks() override {
    report_finished();
    for (const epoll_event& event : std::span{events_}.first(event_count_)) {
      const auto happened = [&](std::uint32_t wanted) {
        return (event.events & (wanted | EPOLLERR | EPOLLHUP)) != 0;
      };
      OperationState* reader = waiters_[event.data.fd].reader;
      if (reader != nullptr && happened(EPOLLIN)) read(*reader);
      OperationState* writer = waiters_[event.data.fd].writer;
      if (writer != nullptr && happened(EPOLLOUT)) writer->callback(0, {});
    }
  }

 private:
  struct Waiters {
    OperationState* reader = nullptr;
    OperationState* writer = nullptr;
  };

  struct Finished {
    OperationState* operation;
    int result;
  };

  static int result_of(ssize_t returned) {
    return returned < 0 ? -errno : static_cast<int>(returned);
  }

  int set_waiter(const OperationState& place, OperationState* waiter) {
    if (place.fd >= std::ssize(waiters_)) waiters_.resize(place.fd + 1);
    Waiters& waiters = waiters_[place.fd];
    const bool was_known = waiters.reader != nullptr || waiters.writer != nullptr;
    (place.kind == Kind::kWritable ? waiters.writer : waiters.reader) = waiter;

    epoll_event event{.data = {.fd = place.fd}};
    if (waiters.reader != nullptr) event.events |= EPOLLIN;
    if (waiters.writer != nullptr) event.events |= EPOLLOUT;
    const int change = was_known ? EPOLL_CTL_MOD : EPOLL_CTL_ADD;
    return ::epoll_ctl(epoll_.borrow(), event.events == 0 ? EPOLL_CTL_DEL : change, place.fd,
                       &event);
  }

  void finish(OperationState& operation, int result) {
    operation.slot = static_cast<std::uint32_t>(finished_.size());
    finished_.push_back({&operation, result});
  }

  void end(OperationState& operation, int result) {
    forget(operation);
    operation.wanted = false;
    operation.callback(result, {});
  }

  // What the callbacks add has not been sent yet, and stays for the next turn.
  void report_finished() {
    const std::size_t due = finished_.size();
    for (std::size_t i = 0; i < due; ++i) {
      if (finished_[i].operation != nullptr) end(*finished_[i].operation, finished_[i].result);
    }
    finished_.erase(finished_.begin(), finished_.begin() + static_cast<std::ptrdiff_t>(due));
    for (std::uint32_t i = 0; i < finished_.size(); ++i) {
      if (finished_[i].operation != nullptr) finished_[i].operation->slot = i;
    }
  }

  void read(OperationState& operation) {
    if (operation.kind == Kind::kReadable) return operation.callback(0, {});
    if (operation.kind == Kind::kAccept) return accept(operation);
    const BufferInUse in_use{buffer_};
    const int got = result_of(::recv(operation.fd, buffer_.data(), buffer_.size(), MSG_DONTWAIT));
    if (got > 0) return operation.callback(got, {buffer_.data(), static_cast<std::size_t>(got)});
    if (got != -EAGAIN) end(operation, got);
  }

  void accept(OperationState& operation) {
    for (int i = 0; i < kAcceptsPerTurn && operation.wanted; ++i) {
      const int got =
          result_of(::accept4(operation.fd, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
      if (got == -EAGAIN) return;
      if (got < 0) return end(operation, got);
      operation.callback(got, {});
    }
  }

  Fd epoll_;
  std::vector<Waiters> waiters_;  // By descriptor.
  std::vector<Finished> finished_;
  std::array<epoll_event, kEventsPerTurn> events_{};
  std::size_t event_count_ = 0;
  std::array<char, 64 * kKiB> buffer_{};
};

}  // namespace

Result<std::unique_ptr<Backend>> make_epoll_backend() {
  Fd epoll{::epoll_create1(EPOLL_CLOEXEC)};
  if (!epoll) return fail_errno("cannot create an epoll descriptor");
  return std::make_unique<EpollBackend>(std::move(epoll));
}

}  // namespace velocity::uring
