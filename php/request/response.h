// A worker's responses, one after another: what goes into the ring, and when the instance hears of
// it. A response that is small and never flushed costs one report. It knows nothing of PHP.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "core/protocol/ring_writer.h"

namespace velocity {

// PHP's, after a fatal error or an uncaught exception.
inline constexpr int kFatalExitStatus = 255;

class Response {
 public:
  Response(int channel, SharedMapping ring) : channel_{channel}, ring_{std::move(ring)} {}

  // False when the instance has recalled the request.
  [[nodiscard]] bool begin(std::uint32_t sequence);

  [[nodiscard]] bool awaits_head() const { return state_ == State::kAwaitsHead; }
  [[nodiscard]] bool has_ended() const { return state_ >= State::kEnded; }
  [[nodiscard]] bool has_script_ended() const { return state_ >= State::kScriptEnded; }
  [[nodiscard]] bool is_disowned() const { return state_ == State::kDisowned; }

  // Room for a head, while one is awaited. The caller fills it, and flushes an interim one.
  std::span<char> claim_interim_head(std::size_t bytes) { return ring_.claim_head(bytes); }
  std::span<char> claim_final_head(std::size_t bytes);

  // Both return false when the script should learn that its client has gone. After the response's
  // end they do nothing.
  [[nodiscard]] bool write(std::string_view body);
  [[nodiscard]] bool flush();

  // Answers 502 in the script's place, unless its head is already written, and logs why.
  void refuse(std::string_view reason);

  // Before the end: a fatal error has ended the script, whatever status it had sent.
  void mark_failed() { has_failed_ = true; }
  void end();
  // Ends the response too. With a reason, this worker takes no further request.
  void end_script(std::string_view retirement_reason = {});
  // Sends what there is, and leaves the response unfinished. The worker must exit next.
  void break_off(std::string_view retirement_reason);

  void send_notes(std::string_view list) const;
  void announce_counts() const { send({.flags = Report::kCounts}, {}); }
  RingWriter& ring() { return ring_; }

  // For a process that a script forked: the ring and the channel are its parent's.
  void disown() { state_ = State::kDisowned; }

 private:
  enum class State {
    kAwaitsHead,
    kInBody,
    kRefused,  // The script's output is dropped.
    kEnded,
    kScriptEnded,
    kDisowned,
  };

  void report_owed_script_end();
  void report(std::uint32_t flags, std::string_view text = {});
  void send(const Report& report, std::string_view text) const;

  int channel_;
  RingWriter ring_;
  State state_ = State::kScriptEnded;
  std::size_t unflushed_bytes_ = 0;
  bool has_failed_ = false;
  bool owes_script_end_ = false;  // Taking the next request says as much, and wakes nobody.
};

}  // namespace velocity
