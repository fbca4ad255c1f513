#include "php/warmup/lessons.h"

#include <sys/wait.h>

#include <set>
#include <span>

#include "core/base/log.h"
#include "core/base/text.h"
#include "core/protocol/notes.h"
#include "core/system/files.h"
#include "core/system/pipe.h"
#include "core/system/process.h"
#include "php/rewind/descriptors.h"
#include "php/warmup/attempt.h"
#include "php/warmup/autoloader_watch.h"
#include "php/warmup/class_file.h"
#include "php/warmup/class_origin.h"
#include "php/warmup/extensions.h"
#include "php/warmup/learned_files.h"
#include "php/warmup/php_extensions.h"
#include "php/warmup/trial/blame.h"

namespace velocity {
namespace {

// Each class that is refused halfway ends a trial, and the next costs a fork.
constexpr unsigned kClassTrialsMax = 512;

// While the lessons load.
struct Expectations {
  std::set<std::string> declarations;  // See key_of().
  bool is_own_autoloader = false;      // That of the user's warm-up, and not of a ready one.
} expectations;

// While a learned class loads.
struct ClassLoad {
  decltype(zend_autoload) autoload = nullptr;
  decltype(zend_ast_process) process_ast = nullptr;
  std::string_view class_name;  // The innermost that is being autoloaded.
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

std::string key_of(std::string_view name, std::string_view file) {
  std::string key = encode_declaration({name, file});
  zend_str_tolower(key.data(), name.size());
  return key;
}

// Requests may have had other autoloaders, or have declared the class themselves.
Result<> check_origin(const zend_class_entry& type, std::string_view name) {
  const std::string file = origin_of(type, name);
  if (file.empty()) return fail("finds {} as an alias of {}", name, view_of(type.name));
  if (expectations.declarations.contains(key_of(name, file))) return {};
  return fail("finds {} in {}, where requests were not seen to", name,
              view_of(type.info.user.filename));
}

zend_class_entry* autoload_by_name(zend_string* name, zend_string* key) {
  const std::string_view outer = std::exchange(class_load.class_name, view_of(name));
  zend_class_entry* loaded = class_load.autoload(name, key);
  class_load.class_name = outer;
  if (loaded != nullptr && class_load.outcome)
    class_load.outcome = check_origin(*loaded, view_of(name));
  if (!class_load.outcome) zend_bailout();
  return loaded;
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

void refuse_impurity(const ImpureOperation& operation) {
  if (expectations.is_own_autoloader && operation.kind != Impurity::kRequest) return;
  class_load.outcome = fail("has an impure autoloader: {}", blame_line(operation, nullptr));
  zend_bailout();
}

// Stops before any file runs that does more than declare its class.
Result<> load_class(std::string_view name) {
  const DivertedDiagnostics diverted{refuse_diagnostic};
  class_load = {std::exchange(zend_autoload, autoload_by_name),
                std::exchange(zend_ast_process, refuse_unless_class_file)};
  Result<> loaded = attempt_autoload(name);
  zend_autoload = class_load.autoload;
  zend_ast_process = class_load.process_ast;
  if (!class_load.outcome) return fail(Error{class_load.outcome.error().message, kBailedOut});
  return loaded;
}

// Writes why each class is refused, or nothing, and a NUL. A class that fails halfway may leave
// a part of itself behind, so none is tried after it.
void try_each_class(std::span<const std::string> names, int verdicts) {
  // Every file is then compiled here, where it can be checked, and again by the zygote.
  watch_autoloaders(refuse_impurity);
  php_output_start_default();
  for (const std::string& name : names) {
    const std::uint32_t files = zend_hash_num_elements(&EG(included_files));
    Result<> loaded = load_class(name);
    zval printed;
    if (loaded && php_output_get_length(&printed) == SUCCESS && Z_LVAL(printed) > 0) {
      loaded = fail(Error{"has an autoloader that prints output", kBailedOut});
    }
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
  set_origin_root(config.document_root);
  expectations.is_own_autoloader = !is_ready_warmup(config.script);
  std::vector<std::string> names;
  for (const std::string& lesson : config.learned_classes) {
    const auto [name, file, is_autoloaded] = decode_declaration(lesson);
    expectations.declarations.insert(key_of(name, file));
    if (is_autoloaded) names.emplace_back(name);
  }
  const std::uint32_t warm_files = EG(included_files).nNumUsed;
  return load_classes(names, supervisor).and_then([&] {
    expectations = {};
    excuse_includes_from(warm_files);
    return compile_patterns(config.learned_patterns);
  });
}

}  // namespace velocity
