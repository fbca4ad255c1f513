#include "php/warmup/lessons.h"

#include "php/warmup/attempt.h"
#include "php/warmup/php_extensions.h"

namespace velocity {

// A class that fails may leave half of itself behind, so the start fails, and the next goes
// without it.
Result<> load_lessons(const WarmupConfig& config, Channel& supervisor) {
  supervisor.send(control::LoadingLessons{});
  Result<> outcome;
  for (const std::string& name : config.learned_classes) {
    const Result<> loaded = attempt_autoload(name);
    if (loaded) continue;
    supervisor.send(
        control::Unlearn{control::Text<1024>{name}, control::Text<1024>{loaded.error().message}});
    outcome = fail("the learned class {} {}", name, loaded.error().message);
    if (loaded.error().code == kBailedOut) break;
  }
  if (!outcome) return outcome;

  const bool compiled = finishes([&] {
    zend_error_handling handling;  // Keeps the application's handler out of it.
    zend_replace_error_handling(EH_THROW, nullptr, &handling);
    for (const std::string& pattern : config.learned_patterns) {
      pcre_get_compiled_regex_cache(zend_string_init(pattern.data(), pattern.size(), false));
    }
    zend_restore_error_handling(&handling);
  });
  if (!compiled) return fail("a learned regular expression does not compile");
  return {};
}

}  // namespace velocity
