#include "instances/pool/batch.h"

#include <sys/socket.h>

#include <algorithm>

#include "instances/pool/pool.h"

namespace velocity {
namespace {

// So that a whole batch fits the channel's buffer.
constexpr std::size_t kBatchedPacketBytesMax = 8 * kKiB;

}  // namespace

int Batch::send(int channel, std::string_view first, std::uint32_t sequence, WorkerLink& worker,
                Pool& pool) {
  PoolPolicy& policy = pool.policy();
  std::array<iovec, PoolPolicy::kBatchMax + 1> pieces{};
  pieces[0] = {const_cast<char*>(first.data()), first.size()};
  for (const unsigned share = policy.batch_share(worker); size_ < share;) {
    auto* job = static_cast<Job*>(policy.next_request(pool.loop().now()));
    std::string& packet = pool.batch_packets()[size_];
    if (job == nullptr || job->exchange().body().size > kBatchedPacketBytesMax ||
        !job->encode(++sequence, packet) || packet.size() > kBatchedPacketBytesMax) {
      break;
    }
    policy.withdraw(*job);
    job->set_worker(&worker);
    entries_[size_++] = {job, job->time_limit()};
    pieces[size_] = {packet.data(), packet.size()};
  }

  std::array<mmsghdr, PoolPolicy::kBatchMax + 1> messages{};
  for (std::size_t i = 0; i <= size_; ++i) {
    messages[i].msg_hdr = {.msg_iov = &pieces[i], .msg_iovlen = 1};
  }
  const int sent = ::sendmmsg(channel, messages.data(), static_cast<unsigned>(size_ + 1),
                              MSG_DONTWAIT | MSG_NOSIGNAL);
  const int result = sent < 0 ? -errno : 0;
  while (!empty() && std::cmp_greater_equal(size_, sent)) {
    Job& unsent = *pop_back();
    unsent.set_worker(nullptr);
    policy.put_back(unsent);
  }
  return result;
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
