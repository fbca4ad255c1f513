#include "php/warmup/learning/lessons.h"

#include <sys/wait.h>

#include <span>

#include "core/base/log.h"
#include "core/base/text.h"
#include "core/system/files.h"
#include "core/system/pipe.h"
#include "core/system/process.h"
#include "php/rewind/descriptors.h"
#include "php/warmup/execution/attempt.h"
#include "php/warmup/learning/autoloaders.h"
#include "php/warmup/learning/class_file.h"
#include "php/warmup/learning/learned_classes.h"
#include "php/warmup/state/extensions.h"
#include "php/warmup/tracing/call_hook.h"
#include "php/warmup/tracing/opcache_bypass.h"
#include "php/zend/extension_api.h"
#include "php/zend/frames.h"

extern "C" {
#include <Zend/zend_inheritance.h>
}

namespace velocity {
namespace {

// Each class that is refused halfway ends a trial, and the next costs a fork.
constexpr unsigned kClassTrialsMax = 512;

// While a learned class loads.
struct ClassLoad {
  decltype(zend_ast_process) process_ast = nullptr;
  decltype(zend_resolve_path) resolve_path = nullptr;
  decltype(zend_inheritance_cache_add) cache_class = nullptr;
  std::uint32_t files_noted = 0;  // Of PHP's included files.
  // Of the innermost class that is being autoloaded.
  std::string_view class_name;
  learned_classes::Load current;
  Result<> outcome;
} class_load;

// Sends PHP's diagnostics to `callback`, and none to the application's handler or the log.
class DivertedDiagnostics {
 public:
  explicit DivertedDiagnostics(decltype(zend_error_cb) callback)
      : callback_{std::exchange(zend_error_cb, callback)},
        handled_{std::exchange(EG(user_error_handler_error_reporting), 0)} {}
  DivertedDiagnostics(const DivertedDiagnostics&) = delete;
  DivertedDiagnostics& operator=(const DivertedDiagnostics&) = delete;
  ~DivertedDiagnostics() {
    zend_error_cb = callback_;
    EG(user_error_handler_error_reporting) = handled_;
  }

 private:
  decltype(zend_error_cb) callback_;
  int handled_;
};

void note_included_files() {
  const HashTable& files = EG(included_files);
  for (; class_load.files_noted < files.nNumUsed; ++class_load.files_noted) {
    class_load.current.files.push_back(zend_string_copy(files.arData[class_load.files_noted].key));
  }
}

zend_class_entry* ask_predictable_autoloaders(zend_string* name, zend_string* key) {
  for (const Autoloader& autoloader : predictable_autoloaders()) {
    class_load.current.rank = autoloader.rank;
    autoloader.load(name);
    if (EG(exception) != nullptr) break;
    if (void* type = zend_hash_find_ptr(EG(class_table), key)) {
      return static_cast<zend_class_entry*>(type);
    }
  }
  return nullptr;
}

// A bailout may skip this frame, and then the process ends.
zend_class_entry* autoload_predictably(zend_string* name, zend_string* key) {
  note_included_files();
  const std::string_view outer_name = std::exchange(class_load.class_name, view_of(name));
  learned_classes::Load outer = std::exchange(class_load.current, {});
  zend_class_entry* type = ask_predictable_autoloaders(name, key);
  note_included_files();
  if (type != nullptr) {
    learned_classes::add(name, type, std::move(class_load.current));
  } else {
    outer.missing_classes.push_back(zend_string_copy(name));
  }
  class_load.class_name = outer_name;
  class_load.current = std::move(outer);
  return type;
}

// Where it leads depends on the request's working directory and include_path.
void refuse_if_relative(std::string_view path) {
  if (path.empty() || path.starts_with('/') || path.find("://") != std::string_view::npos) return;
  class_load.outcome = fail("is looked for by the relative path {}", path);
  zend_bailout();
}

zend_string* resolve_unless_relative(zend_string* path) {
  refuse_if_relative(view_of(path));
  return class_load.resolve_path(path);
}

bool is_file_question(const zend_function& function) {
  return is_listed(name_of(function), "file_exists is_file is_readable");
}

void check_file_question(zend_execute_data* call) {
  if (!class_load.class_name.empty() && is_file_question(*call->func)) {
    refuse_if_relative(text_argument(call, 1));
  }
}

// When a child loads the parent whose types name it, OPcache keeps an entry that crashes any
// process which later loads the parent first. Requests may never use the order that lessons have.
zend_class_entry* cache_unless_circular(zend_class_entry* type, zend_class_entry* unlinked,
                                        zend_class_entry* parent, zend_class_entry** others,
                                        HashTable* dependencies) {
  if (dependencies != nullptr) {
    void* dependency = nullptr;
    ZEND_HASH_FOREACH_PTR(dependencies, dependency) {
      if ((static_cast<zend_class_entry*>(dependency)->ce_flags & ZEND_ACC_LINKED) == 0) {
        return nullptr;
      }
    }
    ZEND_HASH_FOREACH_END();
  }
  return class_load.cache_class(type, unlinked, parent, others, dependencies);
}

void refuse_unless_class_file(zend_ast* statements) {
  class_load.outcome =
      check_class_file(statements, view_of(CG(compiled_filename)), class_load.class_name);
  if (!class_load.outcome) zend_bailout();
  if (class_load.process_ast != nullptr) class_load.process_ast(statements);
}

void refuse_diagnostic(int /*type*/, zend_string* file, std::uint32_t line, zend_string* message) {
  class_load.outcome = fail("raises \"{}\" in {}:{}", view_of(message),
                            file == nullptr ? "PHP" : view_of(file), line);
  zend_bailout();
}

// Stops before any file runs that does more than declare its class.
Result<> load_class(std::string_view name) {
  const DivertedDiagnostics diverted{refuse_diagnostic};
  const auto autoload = std::exchange(zend_autoload, autoload_predictably);
  class_load = {std::exchange(zend_ast_process, refuse_unless_class_file),
                std::exchange(zend_resolve_path, resolve_unless_relative),
                zend_inheritance_cache_add, EG(included_files).nNumUsed};
  if (class_load.cache_class != nullptr) zend_inheritance_cache_add = cache_unless_circular;
  // As under OPcache, or the compiler would build in parts of classes that a request may replace.
  const std::uint32_t options = CG(compiler_options);
  CG(compiler_options) |= ZEND_COMPILE_NO_CONSTANT_SUBSTITUTION | ZEND_COMPILE_IGNORE_OTHER_FILES;
  Result<> loaded = attempt_autoload(name);
  CG(compiler_options) = options;
  zend_inheritance_cache_add = class_load.cache_class;
  zend_resolve_path = class_load.resolve_path;
  zend_autoload = autoload;
  zend_ast_process = class_load.process_ast;
  if (!class_load.outcome) return fail(Error{class_load.outcome.error().message, kBailedOut});
  return loaded;
}

// Writes why each class is refused, or nothing, and a NUL. A class that fails halfway may leave
// a part of itself behind, so none is tried after it.
void try_each_class(std::span<const std::string> names, int verdicts) {
  // Every file is then compiled here, where it can be checked, and again by the zygote.
  bypass_opcache();
  hook_calls(is_file_question, check_file_question);
  for (const std::string& name : names) {
    const std::uint32_t files = zend_hash_num_elements(&EG(included_files));
    const Result<> loaded = load_class(name);
    const char* verdict = loaded ? "" : loaded.error().message.c_str();
    if (!write_all(verdicts, {verdict, std::strlen(verdict) + 1})) return;
    if (!loaded && (loaded.error().code == kBailedOut ||
                    zend_hash_num_elements(&EG(included_files)) != files)) {
      return;
    }
  }
}

// Loads classes in a throwaway child. Gives the verdicts on the first ones, and at least one.
Result<std::string> try_classes(std::span<const std::string> names) {
  // The child shares the offsets of open files, such as a phar's.
  const auto descriptors = list_descriptors();
  if (!descriptors) return fail(descriptors.error());
  std::vector<std::pair<int, off_t>> offsets;
  for (const int file : *descriptors) {
    if (file > STDERR_FILENO) offsets.emplace_back(file, ::lseek(file, 0, SEEK_CUR));
  }

  auto pipe = make_pipe();
  if (!pipe) return fail(pipe.error());
  const pid_t zygote = ::getpid();
  const pid_t child = ::fork();
  if (child < 0) return fail_errno("cannot fork to try the learned classes");
  if (child == 0) {
    if (die_with_parent(zygote)) try_each_class(names, pipe->writer.borrow());
    ::_exit(EXIT_SUCCESS);
  }
  pipe->writer = Fd{};
  auto verdicts = read_all(pipe->reader.borrow());
  pipe->reader = Fd{};
  int status = 0;
  ::waitpid(child, &status, 0);
  for (const auto& [file, offset] : offsets) ::lseek(file, offset, SEEK_SET);
  if (verdicts && verdicts->empty()) return "ends PHP: it " + describe_exit(status);
  return verdicts;
}

Result<> load_classes(std::span<const std::string> names, Channel& supervisor) {
  const auto unlearn = [&](std::string_view name, std::string_view reason) {
    supervisor.send(control::Unlearn{control::Text<1024>{name}, control::Text<1024>{reason}});
    supervisor.flush();
  };
  if (extensions_observe_calls()) {
    for (const std::string& name : names) {
      unlearn(name, "cannot be tried while an extension, such as a debugger, follows each call");
    }
    return {};
  }
  for (unsigned trials = 0; !names.empty() && trials < kClassTrialsMax; ++trials) {
    const auto verdicts = try_classes(names);
    if (!verdicts) return fail(verdicts.error());
    for (std::string_view rest = *verdicts; !rest.empty() && !names.empty();
         names = names.subspan(1)) {
      const std::string& name = names.front();
      if (const std::string_view refusal = take_until(rest, '\0'); !refusal.empty()) {
        unlearn(name, refusal);
      } else if (const Result<> loaded = load_class(name); !loaded) {
        // Its file has changed since the trial. The next start goes without it.
        unlearn(name, loaded.error().message);
        return fail("the learned class {} {}", name, loaded.error().message);
      }
    }
  }
  if (!names.empty()) {
    log::warning("{} learned classes wait for the next generation, since {} were dropped",
                 names.size(), kClassTrialsMax);
  }
  return {};
}

// PHP caches none that fails, so a request that uses it still gets its warning.
Result<> compile_patterns(std::span<const std::string> patterns) {
  const DivertedDiagnostics diverted{[](int type, zend_string*, std::uint32_t, zend_string*) {
    if ((type & E_FATAL_ERRORS) != 0) zend_bailout();
  }};
  const bool compiled = finishes([&] {
    for (const std::string& pattern : patterns) {
      pcre_get_compiled_regex_cache(zend_string_init(pattern.data(), pattern.size(), false));
    }
  });
  if (!compiled) return fail("a learned regular expression does not compile");
  PCRE_G(error_code) = PHP_PCRE_NO_ERROR;
  return {};
}

}  // namespace

Result<> load_lessons(const WarmupConfig& config, Channel& supervisor) {
  supervisor.send(control::LoadingLessons{});
  rank_autoloaders();
  return load_classes(config.learned_classes, supervisor).and_then([&] {
    return compile_patterns(config.learned_patterns);
  });
}

}  // namespace velocity
