#include "instances/server/pool/script_progress.h"

#include <cassert>

#include "core/protocol/ring.h"

namespace velocity {

std::optional<Report> read_report(std::string_view packet) {
  Report report;
  if (packet.size() < sizeof report) return std::nullopt;
  packet.copy(reinterpret_cast<char*>(&report), sizeof report);
  if (report.flags == Report::kNotes || report.flags == Report::kCounts) return report;
  constexpr std::uint32_t kFlags =
      Report::kResponseEnds | Report::kScriptEnds | Report::kRetires | Report::kFailed;
  const std::uint64_t bytes = std::uint64_t{report.head_bytes} + report.body_bytes;
  const bool has_stray_text =
      packet.size() > sizeof report && (report.flags & Report::kRetires) == 0;
  if ((report.flags & ~kFlags) != 0 || (report.flags == 0 && bytes == 0) || has_stray_text ||
      report.offset + bytes > kRingDataBytes) {
    return std::nullopt;
  }
  return report;
}

void ScriptProgress::begin() {
  assert(phase_ == Phase::kIdle);
  phase_ = Phase::kHead;
  interim_heads_ = 0;
}

Result<> ScriptProgress::admit(const Report& report) const {
  const bool has_output = report.head_bytes > 0 || report.body_bytes > 0;
  const bool has_ending = (report.flags & (Report::kResponseEnds | Report::kScriptEnds)) != 0;
  if ((has_output || has_ending) && !script_runs()) {
    return fail("it answered when it had no request");
  }
  if (has_output && phase_ == Phase::kAfterResponse) {
    return fail("it wrote after its response had ended");
  }
  if (report.head_bytes > 0 && has_head()) return fail("it sent a second head");
  if (report.head_bytes > kScriptHeadBytesMax) return fail("it sent too large a head");
  return {};
}

void ScriptProgress::on_final_head() {
  assert(phase_ == Phase::kHead);
  phase_ = Phase::kBody;
}

Result<> ScriptProgress::admit_body(const Report& report) const {
  const bool needs_head = report.body_bytes > 0 || (report.flags & Report::kResponseEnds) != 0;
  if (needs_head && !has_head()) return fail("it answered without a head");
  return {};
}

bool ScriptProgress::end_response() {
  if (phase_ != Phase::kBody) return false;
  phase_ = Phase::kAfterResponse;
  return true;
}

Result<> ScriptProgress::end_script() {
  if (phase_ != Phase::kAfterResponse) return fail("its script ended before its response");
  phase_ = Phase::kEnded;
  return {};
}

void ScriptProgress::infer_script_end() {
  assert(phase_ == Phase::kAfterResponse);
  phase_ = Phase::kEnded;
  has_inferred_end_ = true;
}

bool ScriptProgress::is_inferred_end(const Report& report) {
  return std::exchange(has_inferred_end_, false) && report.flags == Report::kScriptEnds &&
         report.head_bytes == 0 && report.body_bytes == 0;
}

void ScriptProgress::release() {
  assert(phase_ == Phase::kEnded);
  phase_ = Phase::kIdle;
}

}  // namespace velocity
