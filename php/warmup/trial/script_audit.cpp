#include "php/warmup/trial/script_audit.h"

#include <fmt/format.h>

#include <set>

#include "php/warmup/tracing/call_hook.h"
#include "php/warmup/trial/blame.h"
#include "php/warmup/trial/builtins.h"
#include "php/zend/frames.h"

namespace velocity {
namespace {

// Set once, in the zygote.
struct Audit {
  bool is_on = false;
  std::vector<std::string> sentences;
  std::set<std::string> subjects;
} audit;

// Any other file that is read is watched.
std::optional<ImpureOperation> judge_file(const zend_execute_data* call) {
  const std::string path{text_argument(call, 1)};
  const std::string_view mode = text_argument(call, 2);
  const std::string name = name_of(*call->func);
  const bool writes = is_listed(name, "fopen SplFileObject::__construct") &&
                      !is_listed(path, "*://*") &&
                      mode.find_first_of("waxc+") != std::string_view::npos;
  if (!writes && !is_listed(path, "/dev/* /proc/* /sys/*")) return std::nullopt;
  return {{Impurity::kOutside, fmt::format("{}() of {}", name, path)}};
}

// One query is many calls, so a line is named once for each kind.
void audit_call(zend_execute_data* call) {
  if (!audit.is_on) return;
  auto operation = judge_builtin(call);
  if (!operation) operation = judge_file(call);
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
