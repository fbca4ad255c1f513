#include "php/warmup/state/extensions.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <vector>

#include "core/base/log.h"
#include "php/rewind/descriptors.h"
#include "php/warmup/state/detect_order.h"
#include "php/warmup/state/streams.h"
#include "php/zend/extension_api.h"
#include "php/zend/series.h"

namespace velocity {
namespace {

// These stay in the warm-up's request, because its end or a new start would wipe what is named.
constexpr auto kContinuedModules = std::to_array<std::string_view>({
    "date",           // The time zone, and the zones that objects point to.
    "excimer",        // The timers of its objects.
    "FFI",            // Callbacks and types.
    "ice",            // The definitions of types.
    "intl",           // The last error.
    "json",           // The last error.
    "libxml",         // The entity loader, the stream context and the list of errors.
    "mbstring",       // Encodings and compiled patterns.
    "mongodb",        // Subscribers, and the clients of its objects.
    "mysqli",         // The report mode.
    "opentelemetry",  // Hooks.
    "pcntl",          // Signal handlers.
    "pcre",           // What compiled patterns keep for a request.
    "Phar",           // Open archives and their aliases.
    "readline",       // Callbacks.
    "soap",           // Whether its error handler is on.
    "solr",           // The contents of its objects.
    "SPL",            // Autoloaders.
    "standard",       // Shutdown and tick functions, putenv(), the locale, wrappers and filters.
    "uopz",           // Hooks and mocks.
});

// Set once, in the zygote.
struct Extensions {
  std::vector<const zend_module_entry*> restarted;  // In the order in which PHP starts them.
  std::vector<int> scripts_descriptors;  // Those that were open before their requests ended.
  void (*draw_from_sqlite)(int bytes, void* into) = nullptr;
} extensions;

bool has_suspended_fiber() {
  return std::ranges::any_of(live_objects(), [](const zend_object* object) {
    return object->ce == zend_ce_fiber &&
           reinterpret_cast<const zend_fiber*>(object)->context.status ==
               ZEND_FIBER_STATUS_SUSPENDED;
  });
}

bool is_continued(std::string_view name) {
  if (name == "xdebug" && extensions_observe_calls() && has_suspended_fiber()) {
    log::warning(
        "the warm-up left a suspended Fiber, which Xdebug cannot follow into another request, so "
        "Xdebug takes each request for the rest of the warm-up");
    return true;
  }
  return std::ranges::count(kContinuedModules, name) > 0;
}

void choose_modules() {
  void* entry = nullptr;
  ZEND_HASH_MAP_FOREACH_PTR(&module_registry, entry) {
    const auto* module = static_cast<const zend_module_entry*>(entry);
    if (!is_continued(module->name)) extensions.restarted.push_back(module);
  }
  ZEND_HASH_FOREACH_END();
}

// In the order of php_request_shutdown().
void end_requests() {
  static const std::vector last_first(extensions.restarted.rbegin(), extensions.restarted.rend());
  for (const zend_module_entry* module : last_first) {
    // The session's end would drop the save handler, which its start leaves alone.
    if (module->request_shutdown_func == nullptr || module->globals_ptr == &ps_globals) continue;
    module->request_shutdown_func(module->type, module->module_number);
  }
  zend_llist_apply(&zend_extensions, [](void* entry) {
    if (const auto deactivate = static_cast<zend_extension*>(entry)->deactivate) deactivate();
  });
  for (const zend_module_entry* module : last_first) {
    if (module->post_deactivate_func != nullptr) module->post_deactivate_func();
  }
}

void start_requests() {
  zend_llist_apply(&zend_extensions, [](void* entry) {
    if (const auto activate = static_cast<zend_extension*>(entry)->activate) activate();
  });
  for (const zend_module_entry* module : extensions.restarted) {
    if (module->request_startup_func != nullptr &&
        module->request_startup_func(module->type, module->module_number) != SUCCESS) {
      zend_error_noreturn(E_CORE_ERROR, "request_startup() for %s module failed", module->name);
    }
  }
}

// The generators that no request start resets. OpenSSL needs nothing: it finds the zygote's pid in
// its state, and reseeds.
void reseed() {
  if (extensions.draw_from_sqlite != nullptr) extensions.draw_from_sqlite(0, nullptr);
  const std::uint32_t seed = ::arc4random();
  ::srandom(seed);
  reseed_session_collection(seed);
}

}  // namespace

void suspend_extensions() {
  if (void* sqlite = ::dlopen("libsqlite3.so.0", RTLD_LAZY | RTLD_NOLOAD)) {
    extensions.draw_from_sqlite = reinterpret_cast<decltype(extensions.draw_from_sqlite)>(
        ::dlsym(sqlite, "sqlite3_randomness"));
    extensions.draw_from_sqlite(0, nullptr);  // Initialises SQLite.
  }
  note_detect_order();
  move_unpacked_phars_to_memory();
  choose_modules();
  extensions.scripts_descriptors = list_descriptors().value_or(std::vector<int>{});
  end_requests();
  // While PHP reads a request's input. The session notes an upload's progress only then.
  PG(modules_activated) = false;
}

void resume_extensions() {
  reseed();
  const bool starts_sessions = PS(auto_start);
  if (SG(server_context) == nullptr) PS(auto_start) = false;
  start_requests();
  PS(auto_start) = starts_sessions;
  PG(modules_activated) = true;
  refresh_detect_order();
}

bool is_opened_by_request_end(int descriptor) {
  return !std::ranges::binary_search(extensions.scripts_descriptors, descriptor);
}

bool extensions_observe_calls() {
  return zend_execute_ex != execute_ex || zend_execute_internal != nullptr || ZEND_OBSERVER_ENABLED;
}

}  // namespace velocity
