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
    auto* job = static_cast<Job*>(policy.next_request(pool.loop().now()));
    if (job == nullptr || job->exchange().body().size > kBatchedRequestBytesMax ||
        !job->encode(++sequence, encoded) || encoded.size() > kBatchedRequestBytesMax) {
      break;
    }
    policy.withdraw(*job);
    job->set_worker(&worker);
    jobs_[size_++] = job;
    packet += encoded;
  }
}

Job& Batch::pop_front() {
  Job& first = *jobs_.front();
  std::shift_left(jobs_.begin(), jobs_.begin() + size_--, 1);
  return first;
}

}  // namespace velocity
