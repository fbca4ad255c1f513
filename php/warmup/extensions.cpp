#include "php/warmup/extensions.h"

#include <dlfcn.h>

#include "php/sapi/series.h"
#include "php/warmup/php_extensions.h"

namespace velocity {
namespace {

// Set once, in the zygote.
struct Extensions {
  zend_module_entry* apcu = nullptr;
  zend_module_entry* opcache = nullptr;
  zend_module_entry* zlib = nullptr;
  void (*draw_from_sqlite)(int bytes, void* into) = nullptr;
} extensions;

zend_module_entry* find_module(std::string_view name) {
  return static_cast<zend_module_entry*>(
      zend_hash_str_find_ptr(&module_registry, name.data(), name.size()));
}

void start_module(const zend_module_entry* module) {
  if (module != nullptr) module->request_startup_func(module->type, module->module_number);
}

void end_module(const zend_module_entry* module) {
  if (module != nullptr) module->request_shutdown_func(module->type, module->module_number);
}

// OpenSSL needs nothing: it finds the zygote's pid in its state, and reseeds.
void reseed() {
  RANDOM_G(mt19937_seeded) = false;
  RANDOM_G(combined_lcg_seeded) = false;
  if (extensions.draw_from_sqlite != nullptr) extensions.draw_from_sqlite(0, nullptr);
  const std::uint32_t seed = ::arc4random();
  ::srandom(seed);
  reseed_session_collection(seed);
}

}  // namespace

void suspend_extensions() {
  extensions.opcache = find_module("zend opcache");
  extensions.apcu = find_module("apcu");
  extensions.zlib = find_module("zlib");
  if (void* sqlite = ::dlopen("libsqlite3.so.0", RTLD_LAZY | RTLD_NOLOAD)) {
    extensions.draw_from_sqlite = reinterpret_cast<decltype(extensions.draw_from_sqlite)>(
        ::dlsym(sqlite, "sqlite3_randomness"));
    extensions.draw_from_sqlite(0, nullptr);  // Initialises SQLite.
  }
  end_module(extensions.zlib);
  if (extensions.opcache != nullptr) extensions.opcache->post_deactivate_func();
  end_module(find_module("gmp"));  // All that this does is drop its generator's seed.
}

void resume_extensions() {
  reseed();
  start_module(extensions.zlib);
  // This moves their clocks, by which they check files and expire entries.
  start_module(extensions.opcache);
  start_module(extensions.apcu);
  if (PS(auto_start)) php_session_start();
}

}  // namespace velocity
