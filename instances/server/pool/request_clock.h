// How long a script has run: wall time, less what it spent paused by a slow reader. It also notes
// the signs of life to which a default limit yields.
#pragma once

#include "core/http/body_allowance.h"
#include "core/pool/time_limit.h"
#include "uring/loop.h"

namespace velocity {

class RequestClock {
 public:
  // `on_expiry` is to call check().
  RequestClock(uring::Loop& loop, std::function<void()> on_expiry)
      : loop_{loop}, timer_{loop, std::move(on_expiry)} {}

  void start(const TimeLimit& limit);
  void stop();
  void pause();
  void resume();

  void on_head(const ResponseHead& head, bool is_head_request);
  // Each event of a stream, and the work after a response, has the whole limit to itself.
  void on_body() {
    if (is_event_stream_) restart();
  }
  void on_response_end();
  // Output that reaches nobody is no sign of life, or an endless script would never be ended.
  void note_output(std::uint64_t body_bytes, bool has_client);
  void note_answered();

  // The limit that the script has exceeded. Without one, the clock runs on.
  std::optional<TimeLimit> check(const RingReader& ring, std::uint32_t sequence, bool has_client);

 private:
  void restart();

  uring::Loop& loop_;
  uring::Timer timer_;
  TimeLimit limit_;
  Duration left_{};  // Above zero while paused.
  ScriptActivity activity_;
  BodyAllowance allowance_;
  bool is_event_stream_ = false;
};

}  // namespace velocity
