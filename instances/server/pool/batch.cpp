#include "instances/server/pool/batch.h"

#include <algorithm>

#include "core/protocol/worker_messages.h"
#include "instances/server/pool/pool.h"

namespace velocity {
namespace {

constexpr std::size_t kBatchedRequestBytesMax = 8 * kKiB;

}  // namespace

void Batch::fill(std::string& packet, std::uint32_t sequence, WorkerLink& worker, Pool& pool) {
  PoolPolicy& policy = pool.policy();
  std::string& encoded = pool.request_scratch();
  for (const unsigned share = policy.batch_share(worker);
       size_ < share && packet.size() + kBatchedRequestBytesMax <= kRequestPacketBytesMax;) {
    auto* php_request = static_cast<PhpRequest*>(policy.next_request(pool.loop().now()));
    if (php_request == nullptr || php_request->exchange().body().size > kBatchedRequestBytesMax ||
        !php_request->encode(++sequence, encoded) || encoded.size() > kBatchedRequestBytesMax) {
      break;
    }
    policy.withdraw(*php_request);
    php_request->set_worker(&worker);
    requests_[size_++] = php_request;
    packet += encoded;
  }
}

PhpRequest& Batch::pop_front() {
  PhpRequest& first = *requests_.front();
  std::shift_left(requests_.begin(), requests_.begin() + size_--, 1);
  return first;
}

}  // namespace velocity
