#include "core/protocol/ring.h"

#include <linux/futex.h>
#include <sys/syscall.h>

#include <cassert>

namespace velocity {

std::optional<std::string_view> RingReader::borrow(std::uint64_t offset, std::uint64_t bytes) {
  if (offset > kRingDataBytes || bytes > kRingDataBytes - offset ||
      bytes > kRingDataBytes - borrowed_bytes_) {
    return std::nullopt;
  }
  borrowed_bytes_ += bytes;
  return std::string_view{mapping_.data() + kRingDataOffset + offset, bytes};
}

void RingReader::give_back(std::size_t bytes) {
  assert(bytes <= borrowed_bytes_);
  borrowed_bytes_ -= bytes;
  returned_bytes_ += static_cast<std::uint32_t>(bytes);
  header().returned_bytes = returned_bytes_;
  if (header().worker_waits != 0) {
    ::syscall(SYS_futex, &header().returned_bytes, FUTEX_WAKE, 1, nullptr, nullptr, 0);
  }
}

}  // namespace velocity
