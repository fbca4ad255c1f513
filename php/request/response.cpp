#include "php/request/response.h"

#include <array>
#include <cassert>

#include "core/protocol/notes.h"
#include "core/system/packets.h"
#include "php/request/request_log.h"
#include "php/request/timeout_handler.h"

namespace velocity {
namespace {

// php-fpm holds this much back before a write can fail, so a script that prints less runs to its
// end whatever the client does. Applications have come to rely on that.
constexpr std::size_t kUnnoticedBytesMax = 8 * kKiB;

}  // namespace

bool Response::begin(std::uint32_t sequence) {
  if (!ring_.take_request(sequence)) {
    report_owed_script_end();
    return false;
  }
  owes_script_end_ = false;
  state_ = State::kAwaitsHead;
  unflushed_bytes_ = 0;
  has_failed_ = false;
  return true;
}

std::span<char> Response::claim_final_head(std::size_t bytes) {
  assert(awaits_head());
  state_ = State::kInBody;
  return ring_.claim_head(bytes);
}

bool Response::write(std::string_view body) {
  if (state_ != State::kInBody) return true;
  // Where php-fpm would send its buffer, and so show that the script is alive.
  if (unflushed_bytes_ % kUnnoticedBytesMax + body.size() >= kUnnoticedBytesMax) {
    ring_.note_output(Clock::now());
  }
  unflushed_bytes_ += body.size();
  while (!body.empty()) {
    if (unflushed_bytes_ > kUnnoticedBytesMax && ring_.is_aborted()) return false;
    const std::size_t copied = ring_.append(body);
    body.remove_prefix(copied);
    if (copied > 0) continue;
    if (ring_.has_stretch()) {
      report(0);
    } else {
      ring_.wait_for_room();
    }
  }
  return true;
}

bool Response::flush() {
  if (has_ended() || (unflushed_bytes_ == 0 && !ring_.has_stretch())) return true;
  unflushed_bytes_ = 0;
  if (ring_.has_stretch()) {
    report(0);
    ring_.pace_flushes();
  }
  return !ring_.is_aborted();
}

void Response::refuse(std::string_view reason) {
  log_with_request_id(log::Level::kError, reason);
  if (!awaits_head()) return;
  constexpr std::string_view kHead = "502 Bad Gateway\r\nContent-Type: text/plain\r\n";
  kHead.copy(claim_final_head(kHead.size()).data(), kHead.size());
  static_cast<void>(write("502 Bad Gateway\n"));
  state_ = State::kRefused;
}

void Response::end() {
  if (has_ended()) return;
  if (awaits_head()) refuse("a script ended its response without a head");
  report(Report::kResponseEnds);
  state_ = State::kEnded;
}

void Response::end_script(std::string_view retirement_reason) {
  if (has_script_ended()) return;
  if (awaits_head()) refuse("a script ended without a response head");
  std::uint32_t flags = Report::kScriptEnds;
  if (!has_ended()) flags |= Report::kResponseEnds;
  if (!retirement_reason.empty()) flags |= Report::kRetires;
  owes_script_end_ = flags == Report::kScriptEnds && ring_.has_next_request();
  if (!owes_script_end_) report(flags, retirement_reason);
  state_ = State::kScriptEnded;
}

void Response::break_off(std::string_view retirement_reason) {
  report_owed_script_end();
  report(Report::kRetires, retirement_reason);
  state_ = State::kScriptEnded;
}

void Response::send_notes(std::string_view list) const {
  if (!is_disowned()) send({.flags = Report::kNotes}, list);
}

void Response::report_owed_script_end() {
  if (std::exchange(owes_script_end_, false)) report(Report::kScriptEnds);
}

void Response::report(std::uint32_t flags, std::string_view text) {
  if (has_failed_ && (flags & Report::kResponseEnds) != 0) flags |= Report::kFailed;
  send(ring_.take_stretch(flags), text.substr(0, kReportTextBytesMax));
}

void Response::send(const Report& report, std::string_view text) const {
  std::array<char, sizeof report + std::max(kReportTextBytesMax, kNotesBytesMax)> packet;
  std::size_t bytes = bytes_of(report).copy(packet.data(), sizeof report);
  bytes += text.copy(packet.data() + bytes, packet.size() - bytes);
  if (send_packet(channel_, {packet.data(), bytes}, {}) >= 0) return;
  die_if_timed_out();
  // The instance has gone, or would wait for this report for ever. It does notice an exit.
  if (errno != EPIPE && errno != ECONNRESET) {
    log_request_error("worker {} cannot reach its instance: {}", ::getpid(), std::strerror(errno));
  }
  ::_exit(EXIT_FAILURE);
}

}  // namespace velocity
