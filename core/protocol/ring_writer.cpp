#include "core/protocol/ring_writer.h"

#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cassert>

namespace velocity {

bool RingWriter::take_request(std::uint32_t sequence) {
  // Two sockets would give their stretches back in any order.
  if (std::exchange(is_sent_from_, false) && lent_bytes() > 0) wait_until_lent_at_most(0);
  std::uint32_t previous = sequence - 1;
  header().taken_at.store(Clock::now(), std::memory_order_relaxed);
  if (!header().taken_sequence.compare_exchange_strong(previous, sequence)) return false;
  sequence_ = sequence;
  return true;
}

bool RingWriter::mend_to(std::uint32_t taken) {
  constexpr std::uint32_t kRecalledMax = 64;  // Several batches.
  if (header().taken_sequence - taken <= kRecalledMax) return false;
  header().taken_sequence = taken;
  return true;
}

std::span<char> RingWriter::claim_head(std::size_t bytes) {
  assert(!has_stretch() && bytes <= kScriptHeadBytesMax);
  // Only a long run of interim heads gets this far. Starting afresh spares the ring a gap.
  if (std::max(stretch_.offset, lent_bytes()) + bytes >= kRingDataBytes) wait_until_lent_at_most(0);
  if (lent_bytes() == 0) stretch_.offset = 0;
  stretch_.head_bytes = static_cast<std::uint32_t>(bytes);
  return {data() + stretch_.offset, bytes};
}

std::size_t RingWriter::append(std::string_view body) {
  const std::size_t lent = lent_bytes();
  if (lent == 0 && !has_stretch()) stretch_.offset = 0;
  const std::size_t longest =
      std::min({kStretchBytesMax, kRingDataBytes - stretch_.offset, kRingDataBytes - lent});
  const std::size_t copied =
      body.copy(data() + stretch_.offset + stretch_bytes(), longest - stretch_bytes());
  stretch_.body_bytes += static_cast<std::uint32_t>(copied);
  return copied;
}

Report RingWriter::take_stretch(std::uint32_t flags) {
  stretch_.flags = flags;
  is_sent_from_ |= stretch_.body_bytes > 0 && !stretch_.is_copied();
  const std::size_t end = stretch_.offset + stretch_bytes();
  reported_bytes_ += static_cast<std::uint32_t>(stretch_bytes());
  return std::exchange(stretch_, {.offset = static_cast<std::uint32_t>(end % kRingDataBytes)});
}

void RingWriter::pace_flushes() {
  constexpr std::uint32_t kFlushesPerLook = 128;
  if (++flushes_ % kFlushesPerLook != 0) return;
  const std::uint32_t earlier_bytes = std::exchange(paced_bytes_, reported_bytes_);
  wait_until_lent_at_most(reported_bytes_ - earlier_bytes);
}

void RingWriter::publish(const RewindCost& cost) {
  constexpr auto kUnordered = std::memory_order_relaxed;
  header().rewind_nanoseconds.store(static_cast<std::uint32_t>(cost.time.count()), kUnordered);
  header().rewind_pages.store(static_cast<std::uint32_t>(cost.pages), kUnordered);
  header().rewound_sequence.store(sequence_, std::memory_order_release);
}

void RingWriter::publish(const OwnTimeLimit& limit) {
  header().limit_seconds.store(limit.span.count(), std::memory_order_relaxed);
  header().limit_set_at.store(limit.set_at, std::memory_order_relaxed);
  header().limit_sequence.store(sequence_, std::memory_order_release);
}

void RingWriter::shrink() {
  const std::size_t kept = ::getpagesize();
  if (lent_bytes() == 0) ::madvise(mapping_.data() + kept, kRingMappingBytes - kept, MADV_REMOVE);
}

void RingWriter::wait_until_lent_at_most(std::size_t bytes) {
  header().worker_waits = 1;
  for (;;) {
    const std::uint32_t returned = header().returned_bytes;
    const std::uint32_t lent = reported_bytes_ - returned;
    // More than the ring holds is a script's garbage, and nobody would wake this worker.
    if (lent <= bytes || lent > kRingDataBytes) break;
    ::syscall(SYS_futex, &header().returned_bytes, FUTEX_WAIT, returned, nullptr, nullptr, 0);
  }
  header().worker_waits = 0;
}

}  // namespace velocity
