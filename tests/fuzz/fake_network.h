// A loop's backend with one client and no socket. The caller decides what arrives, and how much
// the client reads.
#pragma once

#include <sys/eventfd.h>

#include <deque>
#include <string>
#include <vector>

#include "uring/loop.h"

namespace velocity::fuzz {

class FakeNetwork final : public uring::Backend {
 public:
  // Stands for a socket. Calls on it fail, as they may on one that was reset.
  static Fd make_descriptor() { return Fd{::eventfd(0, EFD_CLOEXEC)}; }

  // An empty piece ends the input.
  void send(std::string_view piece) { input_.emplace_back(piece.begin(), piece.end()); }
  void read(std::uint64_t bytes) { room_ = bytes; }
  void reset() { is_reset_ = true; }
  [[nodiscard]] std::string_view received() const { return received_; }

  // False when nothing happened in it.
  bool run_one_turn(uring::Loop& loop) {
    loop_ = &loop;
    loop.run();
    return was_busy_;
  }

 private:
  using State = uring::OperationState;

  void start(State& operation) override {
    if (operation.slot != State::kNoSlot) return;
    operation.slot = static_cast<std::uint32_t>(operations_.size());
    operations_.push_back(&operation);
  }
  void stop(State&) override {}
  void forget(State& operation) override {
    operations_[std::exchange(operation.slot, State::kNoSlot)] = nullptr;
  }
  void close(Fd) override {}
  void wait(Duration limit) override { was_busy_ = limit == Duration::zero(); }

  void run_callbacks() override {
    for (std::size_t slot = 0, end = operations_.size(); slot < end; ++slot) {
      if (operations_[slot] != nullptr) serve(*operations_[slot]);
    }
    loop_->stop();
  }

  void serve(State& operation) {
    if (!operation.wanted) return report_last(operation, -ECANCELED);
    switch (operation.kind) {
      case State::Kind::kAccept:
        if (!std::exchange(has_connected_, true)) report(operation, make_descriptor().release());
        return;
      case State::Kind::kReceive: return deliver(operation);
      case State::Kind::kSend: return report_last(operation, take(*operation.message));
      case State::Kind::kWritable:
        if ((room_ > 0 || is_reset_) && std::exchange(was_full_, false)) report(operation, 1);
        return;
      case State::Kind::kReadable: return;
    }
  }

  void deliver(State& operation) {
    if (is_reset_) return report_last(operation, -ECONNRESET);
    if (input_.empty()) return;
    if (input_.front().empty()) return report_last(operation, 0);
    const std::vector<char> piece = std::move(input_.front());
    input_.pop_front();
    report(operation, static_cast<int>(piece.size()), {piece.data(), piece.size()});
  }

  int take(const msghdr& message) {
    if (is_reset_) return -EPIPE;
    const std::size_t before = received_.size();
    for (const iovec& piece : std::span{message.msg_iov, message.msg_iovlen}) {
      const std::size_t bytes = std::min(piece.iov_len, room_);
      received_.append(static_cast<const char*>(piece.iov_base), bytes);
      room_ -= bytes;
    }
    was_full_ = room_ == 0;
    return received_.size() == before && was_full_ ? -EAGAIN
                                                   : static_cast<int>(received_.size() - before);
  }

  void report(State& operation, int result, std::string_view bytes = {}) {
    was_busy_ = true;
    operation.callback(result, bytes);
  }

  void report_last(State& operation, int result) {
    forget(operation);
    operation.wanted = false;
    report(operation, result);
  }

  uring::Loop* loop_ = nullptr;
  std::vector<State*> operations_;
  std::deque<std::vector<char>> input_;
  std::string received_;
  std::uint64_t room_ = UINT64_MAX;
  bool has_connected_ = false;
  bool is_reset_ = false;
  bool was_full_ = false;
  bool was_busy_ = false;
};

}  // namespace velocity::fuzz
