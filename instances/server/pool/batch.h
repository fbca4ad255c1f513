// Requests that reach a worker in one packet with the one that it is to serve, so that it finds its
// next with no system call. Until the worker takes one, the instance can take it back.
#pragma once

#include <array>
#include <string>

#include "instances/server/pool/php_request.h"

namespace velocity {

class Batch {
 public:
  // Only a worker whose last script took less than this is sent a batch.
  static constexpr Duration kQuickScript = std::chrono::milliseconds{1};
  // How long a batch may wait behind a script that turns out slow, once that has begun.
  static constexpr Duration kRecallDelay = std::chrono::milliseconds{5};

  // Appends it to `packet`. False, and no change, if it is too large or there is no room.
  [[nodiscard]] bool add(PhpRequest& request, std::uint32_t sequence, std::string& packet);

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }

  PhpRequest& pop_front();
  // The last, which is then no longer the worker's.
  PhpRequest& take_back();

 private:
  std::array<PhpRequest*, PoolPolicy::kBatchMax> requests_{};
  std::size_t size_ = 0;
};

}  // namespace velocity
