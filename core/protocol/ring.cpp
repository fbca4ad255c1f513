#include "core/protocol/ring.h"

#include <linux/futex.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cassert>

#include "core/base/poison.h"

namespace velocity {

RingReader::~RingReader() { unpoison(ever_borrowed()); }

std::optional<std::string_view> RingReader::borrow(std::uint64_t offset, std::uint64_t bytes) {
  if (offset > kRingDataBytes || bytes > kRingDataBytes - offset ||
      bytes > kRingDataBytes - borrowed_bytes_) {
    return std::nullopt;
  }
  borrowed_bytes_ += bytes;
  if constexpr (kPoisons) highest_end_ = std::max(highest_end_, offset + bytes);
  const std::string_view stretch{mapping_.data() + kRingDataOffset + offset, bytes};
  unpoison(stretch);
  return stretch;
}

void RingReader::give_back(std::size_t bytes) {
  assert(bytes <= borrowed_bytes_);
  borrowed_bytes_ -= bytes;
  if (borrowed_bytes_ == 0) poison(ever_borrowed());
  returned_bytes_ += static_cast<std::uint32_t>(bytes);
  header().returned_bytes = returned_bytes_;
  if (header().worker_waits != 0) {
    ::syscall(SYS_futex, &header().returned_bytes, FUTEX_WAKE, 1, nullptr, nullptr, 0);
  }
}

}  // namespace velocity
