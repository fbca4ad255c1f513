#include "php/warmup/trial/script_audit.h"

#include <fmt/format.h>

#include <set>

#include "php/warmup/call_hook.h"
#include "php/warmup/trial/blame.h"
#include "php/warmup/trial/builtins.h"

namespace velocity {
namespace {

// Set once, in the zygote.
struct Audit {
  bool is_on = false;
  std::vector<std::string> sentences;
  std::set<std::string> subjects;
} audit;

// One query is many calls, so a line is named once for each kind.
void audit_call(zend_execute_data* call) {
  if (!audit.is_on) return;
  const auto operation = judge_builtin(call);
  if (!operation || operation->kind == Impurity::kOutput) return;
  if (audit.subjects.insert(blame_line({operation->kind, ""}, nullptr)).second) {
    audit.sentences.push_back(
        fmt::format("{}, once for all requests.", blame_line(*operation, nullptr)));
  }
}

}  // namespace

void begin_script_audit() {
  audit.is_on = true;
  hook_calls(may_be_impure, audit_call);
}

std::vector<std::string> end_script_audit() { return std::exchange(audit, {}).sentences; }

}  // namespace velocity
