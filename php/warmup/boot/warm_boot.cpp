#include "php/warmup/boot/warm_boot.h"

#include <Zend/zend_interfaces.h>

#include "core/base/text.h"
#include "php/ini/local_ini.h"
#include "php/ini/server_name.h"
#include "php/variables/cgi_variables.h"
#include "php/variables/root_htaccess.h"
#include "php/warmup/boot/front_controller.h"
#include "php/warmup/execution/attempt.h"
#include "php/warmup/execution/script_steps.h"
#include "php/warmup/invalidation/file_watch.h"
#include "php/warmup/state/extensions.h"
#include "php/warmup/state/warm_state.h"
#include "php/warmup/tracing/file_stamp.h"
#include "php/warmup/trial/boot_timing.h"
#include "php/warmup/trial/engine_hooks.h"
#include "php/warmup/trial/trial.h"
#include "php/zend/extension_api.h"

namespace velocity::warm_boot {
namespace {

struct Guard {
  std::string path;
  FileStamp stamp;

  [[nodiscard]] bool holds() const { return stamp_of(path, FileAspect::kContent) == stamp; }
};

// Set once, in the zygote, but for `is_discarded`.
struct WarmBoot {
  zend_object* boot = nullptr;
  bool is_for_front_controller = false;
  bool is_discarded = false;
  std::string preload;
  std::vector<Guard> guards;
  std::vector<zval*> clock_constants;
} state;

void call_boot(std::string_view method, zval* first = nullptr, zval* second = nullptr) {
  call_with_frame([&] {
    zend_call_method(state.boot, nullptr, nullptr, method.data(), method.size(), nullptr,
                     first == nullptr ? 0 : 2, first, second);
  });
}

// What is wrong with the warm-up's own code is not for the application's handler to log.
Result<> attempt_unseen(const std::function<void()>& step) {
  const int handled_errors = std::exchange(EG(user_error_handler_error_reporting), 0);
  Result<> outcome = attempt(step);
  EG(user_error_handler_error_reporting) = handled_errors;
  return outcome;
}

void list_objects(zval* list) {
  array_init(list);
  for (zend_object* object : live_objects()) {
    GC_ADDREF(object);
    add_next_index_object(list, object);
  }
}

Result<> prepare(bool is_whole) {
  return attempt_unseen([&] {
    zval objects;
    zval whole;
    list_objects(&objects);
    ZVAL_BOOL(&whole, is_whole);
    call_boot("prepare", &objects, &whole);
    zval_ptr_dtor(&objects);
  });
}

// What every request for the front controller begins with.
std::string imitate_request(const std::string& root) {
  std::string path = root + std::string{kFrontController};
  zval* server = zend_hash_str_find_deref(&EG(symbol_table), ZEND_STRL("_SERVER"));
  SEPARATE_ARRAY(server);
  add_assoc_string(server, "SCRIPT_FILENAME", path.c_str());
  add_assoc_string(server, "SCRIPT_NAME", kFrontController.data());
  apply_directory_ini(root + "/", root.size(), root_htaccess::ini_values());
  if (PG(user_ini_filename) != nullptr) file_watch::add(root + "/" + PG(user_ini_filename));
  return path;
}

// Empty if there is none.
std::string_view find_obstacle(const ZygoteConfig& config) {
  if (!state.is_for_front_controller) return "the root has no index.php";
  if (extensions_observe_calls()) {
    return "an extension, such as a debugger or profiler, follows each call";
  }
  if (has_own_host_sections()) return "php.ini has [HOST] sections";
  if (!config.keep_globals.empty())
    return "a boot might read the globals of Q.webserver.keepGlobals";
  return "";
}

std::string describe_verdict(const Verdict& verdict, const Result<Duration>& rest) {
  if (verdict.is_whole) return "the whole boot is warm.";
  std::string text = fmt::format("the boot is warm up to {}", verdict.culprit.view());
  if (!rest) return text;
  return fmt::format("{} The rest of the boot takes about {:.1f} ms of each request.", text,
                     std::max(0.1, in_seconds(*rest) * 1000));
}

Result<> run_pure_part(const std::string& path, const Verdict& verdict, const SeenFiles& seen) {
  if (!verdict.cut) return {};
  file_watch::expect(std::bind_front(&SeenFiles::agrees, &seen));
  Result<> ran = front_controller::run_until(path, verdict.cut);
  file_watch::expect({});
  zend_unset_timeout();
  if (!ran && !file_watch::has_met_unexpected()) return ran;
  for (std::string_view rest = verdict.clock_constants.view(); !rest.empty();) {
    const std::string_view name = take_until(rest, ' ');
    if (zval* value = zend_get_constant_str(name.data(), name.size())) {
      state.clock_constants.push_back(value);
    }
  }
  return {};
}

struct Outcome {
  bool is_whole = false;
  std::string sentence;
};

Outcome only_classes(std::string_view reason) {
  return {false, fmt::format("only classes are warm, because {}.", reason)};
}

Result<Outcome> run_as_far_as_pure(const BootRules& rules, const ZygoteConfig& config) {
  if (const std::string_view obstacle = find_obstacle(config); !obstacle.empty()) {
    return only_classes(obstacle);
  }
  const std::string path = imitate_request(config.warmup.document_root);
  const auto boot = [&] { front_controller::execute(path); };
  file_watch::track_staleness();
  const auto trial = try_boot(boot, rules, config.warmup.timeout_seconds);
  // With its hooks, the trial has less room on the stack than a request.
  if (!trial && trial.error().code == kChildFailed) return only_classes(trial.error().message);
  if (!trial) return fail(trial.error());
  const Verdict& verdict = trial->verdict;
  const Result<Duration> rest = verdict.is_whole
                                    ? Duration::zero()
                                    : time_rest_of_boot(boot, rules, verdict.cut, *trial->seen);
  if (auto ran = run_pure_part(path, verdict, *trial->seen); !ran) return fail(ran.error());
  if (file_watch::has_met_unexpected()) {
    return Outcome{false,
                   "its files have just changed, so nothing is warm until the next generation."};
  }
  return Outcome{verdict.is_whole, describe_verdict(verdict, rest)};
}

// The boot has not reckoned with what only a section or a deeper .htaccess sets.
bool has_foreseen_htaccess(const ScriptRequest& message) {
  for (std::string_view packed = message.variables; const auto variable = take_field(packed);) {
    if (!may_come_from_request(variable->name)) return false;
  }
  return message.ini_values == root_htaccess::ini_values();
}

bool fits(const Request& request) {
  return has_foreseen_htaccess(request.message) &&
         request.message.script_name == kFrontController && !file_watch::is_stale() &&
         std::ranges::all_of(state.guards, &Guard::holds);
}

}  // namespace

Result<std::vector<std::string>> begin(zend_object* boot, const ZygoteConfig& config) {
  const std::string index = config.warmup.document_root + std::string{kFrontController};
  state.boot = boot;
  state.is_for_front_controller = ::access(index.c_str(), F_OK) == 0;
  state.preload = config.warmup.preload;
  if (const std::string path = root_htaccess::load(config); !path.empty()) file_watch::add(path);
  const BootRules rules = read_boot_rules(boot, config.warmup);
  hide_compiling_from_application();
  const auto outcome = run_as_far_as_pure(rules, config);
  show_compiling_to_application();
  if (!outcome) return fail(outcome.error());

  std::vector<std::string> report{outcome->sentence};
  for (const std::string& name : rules.trusted_classes) {
    if (zend_hash_str_find_ptr_lc(EG(class_table), name.data(), name.size()) == nullptr) {
      report.push_back(fmt::format("Q.webserver.warmupTrust names {}, which did not run.", name));
    }
  }
  if (auto prepared = prepare(outcome->is_whole); !prepared) return fail(prepared.error());
  for (const std::string& path : texts_of(property(boot, "guards"))) {
    state.guards.push_back({path, stamp_of(path, FileAspect::kContent)});
    file_watch::add(path);
  }
  return report;
}

Result<> finish() {
  if (state.boot == nullptr) return {};
  return attempt_unseen([] { call_boot("finish"); });
}

void discard_unless_it_fits(Request& request) {
  if (!state.is_for_front_controller || fits(request)) return;
  state.is_discarded = true;
  request.worker.cpu_timer.stop();  // PHP is about to, behind its back.
  discard_warm_state();
}

bool is_suspended() { return !state.is_discarded && front_controller::is_suspended(); }

void resume() {
  begin_script();
  timeval now{};
  ::gettimeofday(&now, nullptr);
  for (zval* constant : state.clock_constants) {
    ZVAL_DOUBLE(constant, static_cast<double>(now.tv_sec) + static_cast<double>(now.tv_usec) / 1e6);
  }
  call_boot("refresh");
  if (!report_uncaught_exception()) front_controller::resume();
}

void repeat_preload_if_discarded() {
  if (!state.is_discarded || state.preload.empty()) return;
  php_output_start_default();
  run_included(state.preload.c_str());
  php_output_discard();
}

}  // namespace velocity::warm_boot
