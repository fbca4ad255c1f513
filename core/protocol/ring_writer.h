// The worker's side of the response ring. Bytes gather in a stretch, which the caller takes and
// reports. Nothing here allocates.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "core/protocol/ring.h"
#include "core/protocol/worker_messages.h"

namespace velocity {

class RingWriter {
 public:
  // A quarter of the ring, so that the instance sends one stretch while PHP writes the next.
  static constexpr std::size_t kStretchBytesMax = 512 * kKiB;

  explicit RingWriter(SharedMapping mapping) : mapping_{std::move(mapping)} {}

  // False when the instance has recalled the request. It may sleep until the last response has
  // left the ring.
  [[nodiscard]] bool take_request(std::uint32_t sequence);
  // True if something has overwritten the count of taken requests, which is then put right. The
  // worker must take no more, since it cannot tell what had been recalled.
  [[nodiscard]] bool mend() { return mend_to(sequence_); }
  [[nodiscard]] bool mend_before(std::uint32_t sequence) { return mend_to(sequence - 1); }
  [[nodiscard]] bool is_aborted() const { return header().aborted_sequence == sequence_; }
  // Whether another request has been sent, and could be taken without a wait.
  [[nodiscard]] bool has_next_request() const {
    return header().sent_sequence == sequence_ + 1 && lent_bytes() == 0;
  }

  // Opens a stretch with room for a head, and may sleep for it. Heads come before any body.
  std::span<char> claim_head(std::size_t bytes);

  // Returns how much was copied. After 0, take the stretch or, without one, wait for room.
  std::size_t append(std::string_view body);
  void wait_for_room() { wait_until_lent_at_most(kRingDataBytes - 1); }

  [[nodiscard]] bool has_stretch() const { return stretch_bytes() > 0; }
  Report take_stretch(std::uint32_t flags = 0);
  // After the report of a flush. Each stretch costs the instance memory however short it is, so
  // this sleeps while a few hundred are lent.
  void pace_flushes();

  void publish(const RewindCost& cost);
  void publish(const OwnTimeLimit& limit);
  SharedConnectionCounts& connection_counts() { return header().connections; }
  void note_output(Time now) { header().wrote_at.store(now, std::memory_order_relaxed); }
  // Gives the pages that large responses have touched back to the kernel, unless they are in use.
  void shrink();

 private:
  [[nodiscard]] RingHeader& header() const {
    return *reinterpret_cast<RingHeader*>(mapping_.data());
  }
  [[nodiscard]] char* data() const { return mapping_.data() + kRingDataOffset; }
  [[nodiscard]] std::size_t stretch_bytes() const {
    return std::size_t{stretch_.head_bytes} + stretch_.body_bytes;
  }
  [[nodiscard]] std::uint32_t lent_bytes() const {
    return reported_bytes_ - header().returned_bytes;
  }
  bool mend_to(std::uint32_t taken);
  void wait_until_lent_at_most(std::size_t bytes);

  SharedMapping mapping_;
  Report stretch_;  // What is lent lies directly before it, around the ring's end if need be.
  std::uint32_t reported_bytes_ = 0;  // Modulo 2^32, like RingHeader::returned_bytes.
  std::uint32_t flushes_ = 0;
  std::uint32_t paced_bytes_ = 0;  // What had been reported at the last look at the instance.
  std::uint32_t sequence_ = 0;
  bool is_sent_from_ = false;  // A socket may be sending the last response from the ring.
};

}  // namespace velocity
