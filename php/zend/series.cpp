#include "php/zend/series.h"

#include <dlfcn.h>

// After PHP's own headers.
extern "C" {
#include <ext/session/php_session.h>
}

namespace velocity {

Result<> check_php_series() {
  constexpr unsigned kReleasesPerSeries = 100;
  constexpr unsigned kLastWithoutVersionFunction = 80200;
  const auto version_id = reinterpret_cast<unsigned (*)()>(::dlsym(RTLD_DEFAULT, "php_version_id"));
  const unsigned loaded = version_id == nullptr ? kLastWithoutVersionFunction : version_id();
  if (loaded / kReleasesPerSeries == PHP_VERSION_ID / kReleasesPerSeries) return {};
  return fail(
      "velocity-php was built for PHP {}.{}, and the system's libphp.so is of another series; "
      "remove that embed library, or build Velocity for it",
      PHP_MAJOR_VERSION, PHP_MINOR_VERSION);
}

void init_after_fork() {
#if PHP_VERSION_ID >= 80500
  php_child_init();
#endif
}

void lift_stack_limit() {
#ifdef ZEND_CHECK_STACK_LIMIT
  EG(stack_limit) = nullptr;
#endif
}

Result<> disable_class(std::string_view name) {
#if PHP_VERSION_ID >= 80500
  return fail("cannot disable the class {}: PHP 8.5 has removed disable_classes", name);
#else
  zend_disable_class(name.data(), name.size());
  return {};
#endif
}

void reseed_session_collection([[maybe_unused]] long seed) {
#if PHP_VERSION_ID >= 80400
  php_random_pcgoneseq128xslrr64_seed128(&PS(random_state), php_random_uint128_constant(0, seed));
#endif
}

}  // namespace velocity
