#include "php/sapi/retirement.h"

namespace velocity {

void report_script_end(Request& request) {
  if (EG(exit_status) == kFatalExitStatus) request.response.mark_failed();
  std::string& reason = request.retirement_reason;
  if (!request.response.has_script_ended() && request.response.ring().mend()) {
    reason = fmt::format("{} overwrote the worker's ring", request.message.script_name);
  }
  if (reason.empty() && request.attributes) {
    if (const std::string changes = request.attributes->describe_changes(); !changes.empty()) {
      reason = fmt::format("{} changed the worker's {}", request.message.script_name, changes);
    }
  }
  request.awaits_heap_count = reason.empty() && request.worker.heap.may_be_above_ceiling();
  request.awaits_heap_count ? request.response.end() : request.response.end_script(reason);
}

bool settle_retirement(Request& request, bool has_shut_down) {
  std::string& reason = request.retirement_reason;
  const bool is_reported = request.response.has_script_ended();
  if (!has_shut_down || !(is_reported || request.awaits_heap_count)) {
    reason = fmt::format("PHP's shutdown failed after {}", request.message.script_name);
    request.response.mark_failed();
    if (is_reported) request.response.break_off(reason);
  } else if (request.awaits_heap_count) {
    reason = request.worker.heap.describe_excess();
  }
  request.response.end_script(reason);
  return reason.empty();
}

}  // namespace velocity
