// Requests that reach a worker in one packet with the one that it is to serve, so that it finds its
// next with no system call. Until the worker takes one, the instance can take it back.
#pragma once

#include <array>
#include <span>
#include <string>

#include "instances/server/pool/php_request.h"

namespace velocity {

class Batch {
 public:
  // Only a worker whose last script took less than this is sent a batch.
  static constexpr Duration kQuickScript = std::chrono::milliseconds{1};
  // How long a batch may wait behind a script that turns out slow, once that has begun.
  static constexpr Duration kRecallDelay = std::chrono::milliseconds{5};

  // Appends as many queued requests as the policy allows, numbered after `sequence`.
  void fill(std::string& packet, std::uint32_t sequence, WorkerLink& worker, Pool& pool);

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }

  PhpRequest& pop_front();
  PhpRequest& pop_back() { return *requests_[--size_]; }

 private:
  std::array<PhpRequest*, PoolPolicy::kBatchMax> requests_{};
  std::size_t size_ = 0;
};

}  // namespace velocity
