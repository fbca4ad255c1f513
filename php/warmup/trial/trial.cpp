#include "php/warmup/trial/trial.h"

#include <Zend/zend_exceptions.h>
#include <Zend/zend_fibers.h>
#include <Zend/zend_observer.h>
#include <Zend/zend_weakrefs.h>
#include <sys/mman.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "php/warmup/execution/attempt.h"
#include "php/warmup/tracing/file_access.h"
#include "php/warmup/trial/blame.h"
#include "php/warmup/trial/builtins.h"
#include "php/warmup/trial/engine_hooks.h"
#include "php/warmup/trial/taint.h"
#include "php/zend/frames.h"

namespace velocity {
namespace {

// These keep nothing outside their own frames while they call a script.
constexpr std::string_view kSuspendableBuiltins =
    "array_walk array_map array_filter array_reduce call_user_func* forward_static_call* "
    "iterator_to_array Closure::* Reflection*::newInstance* Reflection*::invoke*";

// As with methods and impure functions, OPcache's optimiser removes no call of these.
constexpr std::string_view kCheckpointFunctions =
    "method_exists file file_exists file_get_contents is_file is_dir ini_set getenv putenv "
    "set_*_handler spl_autoload_* register_shutdown_function";

struct Findings {
  Verdict verdict;
  bool has_built_cache = false;
  control::Text<2048> failure;
};

struct Culprit {
  std::string text;
  bool is_after_boot = false;
};

class Trial {
 public:
  Trial(const BootRules& rules, bool may_build_caches, Findings& findings, SeenFiles& seen)
      : rules_{rules}, may_build_caches_{may_build_caches}, findings_{findings}, seen_{seen} {
    zend_hash_init(&live_dates_, 0, nullptr, nullptr, true);
  }

  void run_script(zend_execute_data* frame);
  void run_builtin(zend_execute_data* call, zval* result);
  void see_opcode(zend_execute_data* frame);
  void see_read(const char* path, FileAspect aspect);
  void see_error(int type, const zend_string* file, std::uint32_t line, const zend_string* message);
  // Returns only if the operation may happen.
  void admit(const ImpureOperation& operation);
  [[noreturn]] void conclude(Culprit culprit);

  int autoloads = 0;

 private:
  [[nodiscard]] bool is_answer(const zend_object* exception) const;
  void run_deferred(zend_execute_data* frame);
  void consider_checkpoint(const zend_execute_data* call);
  [[nodiscard]] bool can_suspend(const zend_execute_data* caller) const;
  bool defines_start_time(const zend_execute_data* call);
  [[nodiscard]] bool is_excused(const ImpureOperation& operation);
  [[nodiscard]] Culprit blame(const ImpureOperation& operation) const {
    return {blame_step(operation, rules_), has_booted_};
  }
  [[noreturn]] void give_up(std::string_view reason);

  const BootRules& rules_;
  bool may_build_caches_;
  Findings& findings_;
  SeenFiles& seen_;

  int depth_ = 0;
  bool has_begun_boot_ = false;
  bool has_booted_ = false;
  bool is_in_cache_builder_ = false;
  bool is_in_deferred_ = false;
  std::optional<Impurity> deferred_kind_;
  bool has_trusted_ = false;
  std::map<std::size_t, std::uint32_t> calls_;  // By the hash of the stack.
  std::vector<Culprit> dates_;
  HashTable live_dates_{};  // Indexes into `dates_`.
  Culprit last_copy_;
  std::string clock_constants_;
};

// Set once, in the trial's process.
Trial* trial = nullptr;
decltype(zend_autoload) autoload_in_trial = nullptr;
decltype(zend_error_cb) report_error_in_trial = nullptr;

bool is_any_named(const zend_function& function, const BootRules::Names& names) {
  return std::ranges::any_of(names, [&](const auto& name) { return is_named(function, name); });
}

void Trial::run_script(zend_execute_data* frame) {
  const zend_function& function = *frame->func;
  for (const auto& [method, name] : rules_.spent_globals) {
    if (is_named(function, method))
      zend_hash_str_del_ind(&EG(symbol_table), name.data(), name.size());
  }
  for (const auto& [method, caller_name] : rules_.deferred) {
    if (is_in_deferred_ || !is_named(function, method)) continue;
    const zend_execute_data* caller = script_caller_of(frame);
    if (caller_name.empty() || (caller != nullptr && is_named(*caller->func, caller_name))) {
      return run_deferred(frame);
    }
  }
  const bool is_boot_method = rules_.runs_boot(frame) && !std::exchange(has_begun_boot_, true);
  const bool is_builder =
      may_build_caches_ && !is_in_cache_builder_ && is_any_named(function, rules_.cache_builders);
  is_in_cache_builder_ |= is_builder;
  ++depth_;
  execute_ex(frame);
  --depth_;
  // A framework would catch it, and answer every request with an error page. Any other application
  // may have a handler that does better.
  const bool is_final =
      depth_ == 0 && (!rules_.method.empty() || Z_ISUNDEF(EG(user_exception_handler)));
  if (EG(exception) != nullptr && !is_answer(EG(exception)) &&
      (is_final || is_boot_method || (is_builder && findings_.has_built_cache))) {
    give_up(describe_exception(std::exchange(EG(exception), nullptr)));
  }
  if (is_builder && findings_.has_built_cache) ::_exit(EXIT_SUCCESS);
  if (is_builder) is_in_cache_builder_ = false;
  has_booted_ |= is_boot_method && EG(exception) == nullptr;
}

bool Trial::is_answer(const zend_object* exception) const {
  return std::ranges::any_of(rules_.answers, [&](const std::string& name) {
    const void* type = zend_hash_str_find_ptr_lc(EG(class_table), name.data(), name.size());
    return type != nullptr &&
           instanceof_function(exception->ce, static_cast<const zend_class_entry*>(type));
  });
}

// Each request runs it again. Until then, what it made may be held but not read.
void Trial::run_deferred(zend_execute_data* frame) {
  zval self;
  ZVAL_COPY_VALUE(&self, &frame->This);
  const zval* result = frame->return_value;
  if (taint::has_copies() || taint::is_altered()) conclude(last_copy_);
  taint::unmark_superglobals();
  is_in_deferred_ = true;
  execute_ex(frame);
  is_in_deferred_ = false;
  taint::mark_superglobals();
  if (result == nullptr || Z_TYPE_P(result) != IS_OBJECT) result = &self;
  const auto kind = std::exchange(deferred_kind_, std::nullopt);
  if (kind && EG(exception) == nullptr && Z_TYPE_P(result) == IS_OBJECT) {
    taint::add_object(Z_OBJ_P(result), *kind);
    if (kind == Impurity::kRandom) taint::add_clones(Z_OBJ_P(result));
  }
}

void Trial::run_builtin(zend_execute_data* call, zval* result) {
  if (findings_.has_built_cache || call->func->common.function_name == nullptr) {
    return execute_internal(call, result);
  }
  std::optional<ImpureOperation> operation = judge_builtin(call);
  if (operation || call->func->common.scope != nullptr ||
      is_listed(name_of(*call->func), kCheckpointFunctions)) {
    consider_checkpoint(call);
  }
  if (const auto read = taint::judge_arguments(call)) admit(*read);
  if (!operation || defines_start_time(call) || is_excused(*operation)) {
    execute_internal(call, result);
    if (is_named(*call->func, "define")) taint::mark_constants();
    return;
  }
  if (!makes_date(*call->func)) conclude(blame(*operation));

  // It is pure if it is freed unread.
  dates_.push_back(blame(*operation));
  execute_internal(call, result);
  const zval* date = Z_TYPE_P(result) == IS_OBJECT ? result : &call->This;
  if (Z_TYPE_P(date) != IS_OBJECT) return;
  zval index;
  ZVAL_LONG(&index, static_cast<zend_long>(dates_.size() - 1));
  zend_weakrefs_hash_add(&live_dates_, Z_OBJ_P(date), &index);
  taint::add_object(Z_OBJ_P(date), Impurity::kClock);
}

void Trial::see_opcode(zend_execute_data* frame) {
  if (findings_.has_built_cache) return;
  if (taint::fetches_marked(frame) && !taint::has_copies() && !taint::is_altered()) {
    last_copy_ = blame(
        {Impurity::kRequest, "it keeps a copy of $_SERVER or $_ENV, or alters the request in it"});
  }
  if (const auto operation = taint::judge_opcode(frame)) admit(*operation);
}

void Trial::see_read(const char* path, FileAspect aspect) {
  std::error_code ignored;
  const std::string absolute = absolute_path(path);
  if (!rules_.is_data(absolute)) return seen_.add(absolute, aspect);
  const bool asks_for_place = aspect == FileAspect::kPresence || aspect == FileAspect::kTarget;
  if (asks_for_place && std::filesystem::is_directory(absolute, ignored)) return;
  admit({Impurity::kOutside, "it looks at " + absolute});
}

void Trial::see_error(int type, const zend_string* file, std::uint32_t line,
                      const zend_string* message) {
  if ((type & E_FATAL_ERRORS) != 0) {
    give_up(fmt::format("failed in {}:{}: {}", view_of(file), line, view_of(message)));
  }
  const bool is_deprecation = (type & (E_DEPRECATED | E_USER_DEPRECATED)) != 0;
  if ((type & EG(error_reporting)) == 0 || EG(error_handling) == EH_THROW || is_compiling() ||
      (is_deprecation && PG(display_errors) == 0)) {
    return;
  }
  admit({Impurity::kOutput, fmt::format("it raises \"{}\"", view_of(message))});
}

void Trial::admit(const ImpureOperation& operation) {
  if (is_excused(operation)) return;
  Culprit culprit = blame(operation);
  // A copy that was only on its way to this read is not the cause.
  const bool reads_copy = operation.what.find("$_SERVER") != std::string::npos && !has_booted_;
  if (reads_copy) last_copy_ = culprit;
  conclude(std::move(culprit));
}

bool Trial::is_excused(const ImpureOperation& operation) {
  if (is_in_cache_builder_ && operation.kind == Impurity::kOutside) {
    findings_.has_built_cache = true;
  }
  if (findings_.has_built_cache) return true;
  if (is_in_deferred_ && operation.kind <= Impurity::kRandom) {
    deferred_kind_ = deferred_kind_.value_or(operation.kind);
    return true;
  }
  const zend_execute_data* frame = nearest_script_frame(EG(current_execute_data));
  for (const auto& [method, what] : rules_.harmless) {
    if (frame != nullptr && operation.what == what && is_named(*frame->func, method)) return true;
  }
  // After the boot, a trusted provider's code is serving a request.
  for (; frame != nullptr && !has_booted_; frame = frame->prev_execute_data) {
    for (const std::string& name : rules_.trusted_classes) {
      if (belongs_to(frame, name)) return has_trusted_ = true;
    }
  }
  return false;
}

// As in define('LARAVEL_START', microtime(true)).
bool Trial::defines_start_time(const zend_execute_data* call) {
  const zend_execute_data* caller = call->prev_execute_data;
  if (!is_named(*call->func, "microtime") || ZEND_CALL_NUM_ARGS(call) != 1 ||
      Z_TYPE_P(ZEND_CALL_ARG(call, 1)) != IS_TRUE || !is_script_frame(caller)) {
    return false;
  }
  const zend_execute_data* pending = caller->call;
  const zend_op& next = caller->opline[1];
  const bool is_sent_as_is = next.opcode == ZEND_SEND_VAR || next.opcode == ZEND_SEND_VAL ||
                             next.opcode == ZEND_SEND_VAR_NO_REF_EX ||
                             next.opcode == ZEND_SEND_VAL_EX;
  if (pending == nullptr || name_of(*pending->func) != "define" || !is_sent_as_is ||
      next.op2_type != IS_UNUSED || next.op2.num != 2) {
    return false;
  }
  const std::string name{text_argument(pending, 1)};
  if (name.find_first_of("\\ ") != std::string::npos ||
      clock_constants_.size() + name.size() >= sizeof Verdict::clock_constants) {
    return false;
  }
  clock_constants_ += name + " ";
  taint::add_constant(name);
  return true;
}

void Trial::consider_checkpoint(const zend_execute_data* call) {
  const auto stack_hash = hash_stack(call);
  if (!stack_hash) return;
  const std::uint32_t ordinal = ++calls_[*stack_hash];
  if (!can_suspend(call->prev_execute_data)) return;
  Verdict& verdict = findings_.verdict;
  verdict.cut = {decltype(Checkpoint::function){name_of(*call->func)}, *stack_hash, ordinal};
  verdict.clock_constants = decltype(Verdict::clock_constants){clock_constants_};
}

bool Trial::can_suspend(const zend_execute_data* caller) const {
  if (is_in_deferred_ || autoloads > 0 || is_compiling() || EG(active_fiber) != nullptr ||
      zend_fiber_switch_blocked() || zend_hash_num_elements(&live_dates_) > 0 ||
      taint::has_copies() || taint::is_altered()) {
    return false;
  }
  // A step may have a connection in hand that a trusted one opened, and that must be closed.
  if (has_trusted_ && rules_.find_step(caller) != nullptr) return false;
  for (const auto* frame = caller; frame != nullptr; frame = frame->prev_execute_data) {
    if (frame->func == nullptr || frame->func->common.function_name == nullptr) continue;
    if (is_script_frame(frame) ? is_named(*frame->func, "__destruct")
                               : !is_listed(name_of(*frame->func), kSuspendableBuiltins)) {
      return false;
    }
  }
  return true;
}

// What has kept the checkpoints from moving on is more to blame than what came after it.
void Trial::conclude(Culprit culprit) {
  if (taint::has_copies() || taint::is_altered()) culprit = last_copy_;
  const zval* index = nullptr;
  ZEND_HASH_FOREACH_VAL(&live_dates_, index) {
    culprit = dates_.at(Z_LVAL_P(index));
    break;
  }
  ZEND_HASH_FOREACH_END();
  findings_.verdict.is_whole = culprit.is_after_boot;
  findings_.verdict.culprit = decltype(Verdict::culprit){culprit.text};
  ::_exit(EXIT_SUCCESS);
}

void Trial::give_up(std::string_view reason) {
  findings_.failure = decltype(Findings::failure){reason};
  ::_exit(EXIT_SUCCESS);
}

void install_trial_hooks() {
  install_engine_hooks({
      .execute_script = [](zend_execute_data* frame) { trial->run_script(frame); },
      .execute_builtin = [](zend_execute_data* call,
                            zval* result) { trial->run_builtin(call, result); },
      .before_socket =
          [] {
            trial->admit({Impurity::kOutside, "it opens a socket"});
          },
      .opcodes = taint::reading_opcodes(),
      .before_opcode =
          [](zend_execute_data* frame) {
            trial->see_opcode(frame);
            return ZEND_USER_OPCODE_DISPATCH;
          },
  });
  replace_file_listener({
      .on_read = [](const char* path, FileAspect aspect) { trial->see_read(path, aspect); },
      .on_write =
          [](const char* path, FileChange /*change*/) {
            trial->admit({Impurity::kOutside, fmt::format("it writes {}", path)});
          },
  });
  autoload_in_trial = std::exchange(zend_autoload, [](zend_string* name, zend_string* key) {
    ++trial->autoloads;
    zend_class_entry* loaded = autoload_in_trial(name, key);
    --trial->autoloads;
    return loaded;
  });
  report_error_in_trial = std::exchange(
      zend_error_cb, [](int type, zend_string* file, std::uint32_t line, zend_string* message) {
        trial->see_error(type, file, line, message);
        // The zygote's own run will log it.
        const bool logs = std::exchange(PG(log_errors), false);
        const auto displays = std::exchange(PG(display_errors), 0);
        report_error_in_trial(type, file, line, message);
        PG(log_errors) = logs;
        PG(display_errors) = displays;
      });
  zend_observer_error_register(
      [](int /*type*/, zend_string* /*file*/, std::uint32_t /*line*/, zend_string* message) {
        if (const auto read = taint::judge_diagnostic(view_of(message))) trial->admit(*read);
      });
  php_output_discard_all();
  sapi_module.ub_write = [](const char* /*bytes*/, std::size_t count) {
    trial->admit({Impurity::kOutput, "it prints"});
    return count;
  };
}

// New pages are all zero, which is an empty table.
Result<std::shared_ptr<SeenFiles>> share_seen_files() {
  void* pages =
      ::mmap(nullptr, sizeof(SeenFiles), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) return fail_errno("found no memory for its trial");
  return std::shared_ptr<SeenFiles>{static_cast<SeenFiles*>(pages),
                                    [](SeenFiles* table) { ::munmap(table, sizeof *table); }};
}

Result<Findings> run_trial(const std::function<void()>& boot, const BootRules& rules,
                           double timeout_seconds, bool may_build_caches, SeenFiles& seen) {
  return find_out_in_child<Findings>([&](Findings& findings) {
    Trial own{rules, may_build_caches, findings, seen};
    trial = &own;
    install_trial_hooks();
    taint::mark_superglobals();
    PG(max_input_time) = -1;  // Or PHP would set a request's limit.
    // Ahead of the zygote's deadline, so that the error names the line.
    if (timeout_seconds > 0) {
      zend_set_timeout(std::max<zend_long>(1, static_cast<zend_long>(timeout_seconds) - 1), true);
    }
    finishes(boot);
    own.conclude({"its end.", false});
  });
}

}  // namespace

// A framework writes its caches in its first boot, and the boots that follow are the ones to judge.
Result<TrialResult> try_boot(const std::function<void()>& boot, const BootRules& rules,
                             double timeout_seconds) {
  for (std::size_t built = 0;; ++built) {
    const auto seen = share_seen_files();
    if (!seen) return fail(seen.error());
    const auto findings =
        run_trial(boot, rules, timeout_seconds, built < rules.cache_builders.size(), **seen);
    if (!findings) return fail(findings.error());
    if (!findings->failure.view().empty()) return fail("{}", findings->failure.view());
    if (!findings->has_built_cache) return TrialResult{findings->verdict, *seen};
  }
}

}  // namespace velocity
