#include "instances/server/pool/batch.h"

#include <algorithm>

#include "core/protocol/worker_messages.h"

namespace velocity {
namespace {

constexpr std::size_t kBatchedRequestBytesMax = 8 * kKiB;

}  // namespace

bool Batch::add(PhpRequest& request, std::uint32_t sequence, std::string& packet) {
  static std::string encoded;  // Kept only for its capacity.
  if (size_ == requests_.size() ||
      packet.size() + kBatchedRequestBytesMax > kRequestPacketBytesMax ||
      request.exchange().body().size > kBatchedRequestBytesMax ||
      !request.encode(sequence, encoded) || encoded.size() > kBatchedRequestBytesMax) {
    return false;
  }
  requests_[size_++] = &request;
  packet += encoded;
  return true;
}

PhpRequest& Batch::pop_front() {
  PhpRequest& first = *requests_.front();
  std::shift_left(requests_.begin(), requests_.begin() + size_--, 1);
  return first;
}

PhpRequest& Batch::take_back() {
  PhpRequest& last = *requests_[--size_];
  last.set_worker(nullptr);
  return last;
}

}  // namespace velocity
