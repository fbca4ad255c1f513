#include "php/warmup/warmup.h"

#include "php/rewind/chunks.h"
#include "php/rewind/snapshot.h"
#include "php/signals.h"
#include "php/warmup/attempt.h"
#include "php/warmup/deadline.h"
#include "php/warmup/file_watch.h"
#include "php/warmup/lessons.h"
#include "php/warmup/note_taking.h"
#include "php/warmup/opcache_hold.h"
#include "php/warmup/opcache_status.h"
#include "php/warmup/php_extensions.h"
#include "php/warmup/warm_state.h"

namespace velocity {
namespace {

// Set once, in the zygote.
std::vector<WarmFile> warm_files;
decltype(zend_error_cb) report_php_error = nullptr;

// A fatal error ends the start, whose failure the supervisor logs once however often it tries.
void report_unless_fatal(int type, zend_string* file, std::uint32_t line, zend_string* message) {
  if ((type & E_FATAL_ERRORS) != 0 && (type & E_DONT_BAIL) == 0) PG(log_errors) = false;
  report_php_error(type, file, line, message);
}

Result<> run_scripts(const WarmupConfig& config, zval* returned) {
  const bool is_ready = !config.script.empty() && !config.script.starts_with('/');
  for (const std::string& script :
       {config.preload, std::string{is_ready ? "common" : ""}, config.script}) {
    if (script.empty()) continue;
    ZVAL_UNDEF(returned);
    if (auto ran = attempt_script(script, returned); !ran) {
      return fail("the warm-up {} {}", script, ran.error().message);
    }
  }
  if (config.script.empty()) ZVAL_UNDEF(returned);  // Only a warm-up replaces the front controller.
  return {};
}

}  // namespace

Result<Warmup> Warmup::run(const ZygoteConfig& config, Channel& supervisor) {
  const Time began_at = Clock::now();
  auto leftovers =
      hold_opcache().and_then(OpcacheStatus::observe_resets).and_then(Leftovers::note_start);
  if (!leftovers) return fail(leftovers.error());
  const std::string& root = config.warmup.document_root;
  if (::chdir((root + "/").c_str()) != 0) return fail_errno("the warm-up cannot enter {}", root);
  if (!config.fork_per_request) chunks::install();
  file_watch::begin_recording();

  const WarmupDeadline deadline{config.warmup.timeout_seconds, supervisor};
  zval returned{};
  report_php_error = std::exchange(zend_error_cb, report_unless_fatal);
  const Result<> ran = begin_warm_state(root)
                           .and_then([&] { return run_scripts(config.warmup, &returned); })
                           .and_then([&] { return load_lessons(config.warmup, supervisor); })
                           .and_then([&] { return suspend_warm_state(&returned); });
  zend_error_cb = report_php_error;
  if (!ran) return fail(ran.error());
  if (config.warmup.has_several_roots && has_warm_callable()) {
    return fail(
        "the warm-up {} returns a callable, which would answer for every root in "
        "Q.webserver.hosts; return nothing, or give that application a server of its own",
        config.warmup.name());
  }
  if (config.warmup.has_several_roots && !warm_directory().empty()) {
    return fail(
        "the warm-up {} ends in the directory {}, where the scripts of every root in "
        "Q.webserver.hosts would begin; change back before it ends",
        config.warmup.name(), warm_directory());
  }
  block_zygote_signals();  // PHP unblocks any that a script handles.
  if (::chdir("/") != 0) return fail_errno("cannot enter /");
  return Warmup{std::move(*leftovers), Clock::now() - began_at};
}

Result<control::WarmState> Warmup::settle(const ZygoteConfig& config) const {
  auto files = leftovers_.inspect();
  if (!files) return fail("the warm-up {} {}", config.warmup.name(), files.error().message);
  warm_files = std::move(*files);
  if (auto watching = file_watch::end_recording(); !watching) return fail(watching.error());
  prepare_note_taking(config.warmup.notes);

  const control::WarmState state{
      .milliseconds = static_cast<std::uint32_t>(took_ / std::chrono::milliseconds{1}),
      .files = zend_hash_num_elements(&EG(included_files)),
      .classes = EG(class_table)->nNumUsed - EG(persistent_classes_count)};
  if (config.fork_per_request) return state;
  return chunks::reserve_scratch().and_then(Snapshot::take).and_then(chunks::open_scratch).map([&] {
    return state;
  });
}

std::span<const WarmFile> Warmup::open_files() { return warm_files; }

}  // namespace velocity
