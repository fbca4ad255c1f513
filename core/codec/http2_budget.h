// Bounds the work that an HTTP/2 client can cause without being served: pings, settings,
// priorities, empty and unknown frames, and streams that it gives up.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "core/base/units.h"

namespace velocity {

inline constexpr std::string_view kHttp2Preface = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";
inline constexpr std::size_t kHttp2FrameHeaderBytes = 9;

class Http2Budget {
 public:
  static constexpr std::int64_t kFramesAtOnce = 1000;
  static constexpr std::int64_t kFramesPerSecond = 100;
  static constexpr std::int64_t kFramesPerResponse = 8;
  static constexpr std::int64_t kFramesPerDataFrame = 2;  // An update for each of two windows.
  static constexpr std::int64_t kResetsAtOnce = 200;
  static constexpr std::int64_t kResetsPerSecond = 20;

  explicit Http2Budget(Time now) : refilled_at_{now} {}

  // Takes all input, the preface included, since nghttp2 does not report frames that it ignores.
  void note_input(std::string_view bytes, Time now);
  void note_response() { frames_ += kFramesPerResponse; }
  void note_data_sent() { frames_ += kFramesPerDataFrame; }
  void note_reset() { --resets_; }

  [[nodiscard]] bool has_too_many_frames() const { return frames_ < 0; }
  [[nodiscard]] bool has_too_many_resets() const { return resets_ < 0; }

 private:
  void refill(Time now);
  void note_frame();

  Time refilled_at_;
  std::int64_t frames_ = kFramesAtOnce;
  std::int64_t resets_ = kResetsAtOnce;
  std::size_t bytes_to_skip_ = kHttp2Preface.size();
  std::array<std::uint8_t, kHttp2FrameHeaderBytes> header_{};
  std::uint8_t header_bytes_ = 0;
};

}  // namespace velocity
