#include "core/codec/http2_budget.h"

#include <algorithm>

namespace velocity {
namespace {

// RFC 9113, section 6.1.
constexpr std::uint8_t kDataFrameType = 0;
constexpr std::uint8_t kPaddedFlag = 8;
constexpr std::size_t kPaddingBytesMax = 256;

}  // namespace

void Http2Budget::note_input(std::string_view bytes, Time now) {
  refill(now);
  while (!bytes.empty()) {
    const std::size_t skipped = std::min(bytes_to_skip_, bytes.size());
    bytes_to_skip_ -= skipped;
    bytes.remove_prefix(skipped);
    for (; !bytes.empty() && header_bytes_ < header_.size(); bytes.remove_prefix(1)) {
      header_[header_bytes_++] = bytes.front();
    }
    if (header_bytes_ == header_.size()) note_frame();
  }
}

void Http2Budget::note_frame() {
  header_bytes_ = 0;
  bytes_to_skip_ = header_[0] << 16 | header_[1] << 8 | header_[2];
  const std::size_t padding = (header_[4] & kPaddedFlag) != 0 ? kPaddingBytesMax : 0;
  const bool carries_body = header_[3] == kDataFrameType && bytes_to_skip_ > padding;
  if (!carries_body) --frames_;
}

// What responses have earned is kept: their window updates may come much later.
void Http2Budget::refill(Time now) {
  const auto passed = std::chrono::floor<std::chrono::seconds>(now - refilled_at_);
  refilled_at_ += passed;
  frames_ = std::max(frames_, std::min(frames_ + passed.count() * kFramesPerSecond, kFramesAtOnce));
  resets_ = std::min(resets_ + passed.count() * kResetsPerSecond, kResetsAtOnce);
}

}  // namespace velocity
