#include "instances/pool/batch.h"

#include <algorithm>

#include "core/protocol/worker_messages.h"
#include "instances/pool/pool.h"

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
    entries_[size_++] = {job, job->time_limit()};
    packet += encoded;
  }
}

Batch::Entry Batch::pop_front() {
  const Entry first = entries_.front();
  std::shift_left(entries_.begin(), entries_.begin() + size_--, 1);
  return first;
}

void Batch::forget(const Job& job) {
  for (Entry& entry : std::span{entries_}.first(size_)) {
    if (entry.job == &job) entry.job = nullptr;
  }
}

}  // namespace velocity
