#include "php/warmup/startup/warmup.h"

#include "php/process/signals.h"
#include "php/rewind/chunks.h"
#include "php/rewind/snapshot.h"
#include "php/warmup/boot/warm_boot.h"
#include "php/warmup/execution/attempt.h"
#include "php/warmup/execution/deadline.h"
#include "php/warmup/invalidation/file_watch.h"
#include "php/warmup/invalidation/opcache_pin.h"
#include "php/warmup/invalidation/opcache_status.h"
#include "php/warmup/learning/autoloaders.h"
#include "php/warmup/learning/learned_classes.h"
#include "php/warmup/learning/lessons.h"
#include "php/warmup/learning/note_taking.h"
#include "php/warmup/state/warm_objects.h"
#include "php/warmup/state/warm_state.h"
#include "php/warmup/tracing/call_hook.h"
#include "php/warmup/trial/script_audit.h"
#include "php/zend/extension_api.h"

namespace velocity {
namespace {

using Sentences = std::vector<std::string>;

// Set once, in the zygote.
std::vector<WarmFile> warm_files;
decltype(zend_error_cb) report_php_error = nullptr;

// A fatal error ends the start, whose failure the supervisor logs once however often it tries.
void report_unless_fatal(int type, zend_string* file, std::uint32_t line, zend_string* message) {
  if ((type & E_FATAL_ERRORS) != 0 && (type & E_DONT_BAIL) == 0) PG(log_errors) = false;
  report_php_error(type, file, line, message);
}

Result<> run_named(const std::string& script, zval* returned) {
  ZVAL_UNDEF(returned);
  return attempt_script(script, returned).map_error([&](const Error& error) {
    return Error{fmt::format("the warm-up {} {}", script, error.message)};
  });
}

Result<> run_own_script(const std::string& script, zval* returned, Sentences& report) {
  if (script.empty()) return {};
  begin_script_audit();
  Result<> ran = run_named(script, returned);
  std::ranges::move(end_script_audit(), std::back_inserter(report));
  return ran;
}

Result<> run_ready_script(const ZygoteConfig& config, Sentences& report) {
  zval boot;
  Result<> ran =
      run_named("common", &boot).and_then([&] { return run_named(config.warmup.script, &boot); });
  if (!ran || Z_TYPE(boot) != IS_OBJECT) return ran;
  const auto sentences = warm_boot::begin(Z_OBJ(boot), config);
  if (!sentences) return fail("the warm-up {} {}", config.warmup.script, sentences.error().message);
  report.insert(report.begin(), sentences->begin(), sentences->end());
  return {};
}

Result<> run_scripts(const ZygoteConfig& config, zval* returned, Sentences& report) {
  zval ignored;  // Only a warm-up replaces the front controller.
  return run_own_script(config.warmup.preload, &ignored, report).and_then([&] {
    return is_ready_warmup(config.warmup.script)
               ? run_ready_script(config, report)
               : run_own_script(config.warmup.script, returned, report);
  });
}

// Whole lines, as many as fit.
std::string join_report(const Sentences& report) {
  constexpr std::size_t kBytesMax = sizeof control::WarmState::report - 64;
  std::string text;
  for (std::size_t i = 0; i < report.size(); ++i) {
    if (text.size() + report[i].size() >= kBytesMax) {
      return text + fmt::format("{} more lines are left out.\n", report.size() - i);
    }
    const auto line = text.insert(text.end(), report[i].begin(), report[i].end());
    std::replace(line, text.end(), '\n', ' ');
    text += '\n';
  }
  return text;
}

}  // namespace

Result<Warmup> Warmup::run(const ZygoteConfig& config, Channel& supervisor) {
  const Time began_at = Clock::now();
  auto resources =
      pin_opcache().and_then(OpcacheStatus::observe_resets).and_then(ResourceAudit::note_start);
  if (!resources) return fail(resources.error());
  const std::string& root = config.warmup.document_root;
  if (::chdir((root + "/").c_str()) != 0) return fail_errno("the warm-up cannot enter {}", root);
  if (!config.fork_per_request) chunks::install();
  file_watch::begin_recording();
  observe_autoloaders();

  const WarmupDeadline deadline{config.warmup.timeout_seconds, supervisor};
  zval returned{};
  Sentences report;
  report_php_error = std::exchange(zend_error_cb, report_unless_fatal);
  const Result<> ran = begin_warm_state(root)
                           .and_then([&] { return run_scripts(config, &returned, report); })
                           .and_then([&] { return load_lessons(config.warmup, supervisor); })
                           .and_then(warm_boot::finish)
                           .map(unhook_calls)
                           .and_then([&] { return suspend_warm_state(&returned); });
  zend_error_cb = report_php_error;
  if (!ran) return fail(ran.error());
  block_zygote_signals();  // PHP unblocks any that a script handles.
  if (::chdir("/") != 0) return fail_errno("cannot enter /");
  return Warmup{std::move(*resources), Clock::now() - began_at, join_report(report)};
}

Result<control::WarmState> Warmup::settle(const ZygoteConfig& config) const {
  auto files = resources_.inspect();
  if (!files) return fail("the warm-up {} {}", config.warmup.name(), files.error().message);
  warm_files = std::move(*files);
  if (auto watching = file_watch::end_recording(); !watching) return fail(watching.error());

  const control::WarmState state{
      .milliseconds = static_cast<std::uint32_t>(took_ / std::chrono::milliseconds{1}),
      .files = zend_hash_num_elements(&EG(included_files)),
      .classes = EG(class_table)->nNumUsed - EG(persistent_classes_count),
      .report = decltype(control::WarmState::report){report_}};
  learned_classes::undeclare();
  prepare_note_taking(config.warmup.notes);
  learned_classes::serve();
  warm_objects::classify();
  if (config.fork_per_request) return state;
  chunks::fill_gaps();
  return chunks::reserve_scratch().and_then(Snapshot::take).and_then(chunks::open_scratch).map([&] {
    return state;
  });
}

std::span<const WarmFile> Warmup::open_files() { return warm_files; }

}  // namespace velocity
