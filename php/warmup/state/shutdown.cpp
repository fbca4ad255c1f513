// PHP's shutdown, for a request that continues a warm state. A rewind or an exit follows it, so the
// steps that only free memory are left out. All that a script or the world outside can observe
// still runs, in PHP's own order.
//
// These functions stand in for those of libphp. One that was linked to bind its own calls never
// comes here, and is only slower.

#include <dlfcn.h>

#include "php/warmup/state/warm_objects.h"
#include "php/warmup/state/warm_state.h"

namespace velocity {
namespace {

template <auto& Function>
auto find_in_php(const char* name) {
  return reinterpret_cast<decltype(&Function)>(::dlsym(RTLD_NEXT, name));
}

// Bound at load, before any fork.
const auto php_put_object = find_in_php<zend_objects_store_put>("zend_objects_store_put");
const auto php_call_destructors =
    find_in_php<zend_objects_store_call_destructors>("zend_objects_store_call_destructors");
const auto php_free_objects =
    find_in_php<zend_objects_store_free_object_storage>("zend_objects_store_free_object_storage");
const auto php_discard_entries = find_in_php<zend_hash_discard>("zend_hash_discard");
const auto php_free_strings =
    find_in_php<zend_interned_strings_deactivate>("zend_interned_strings_deactivate");
const auto php_free_heap = find_in_php<shutdown_memory_manager>("shutdown_memory_manager");

bool ends_warm_request() { return has_warm_state() && (EG(flags) & EG_FLAGS_IN_SHUTDOWN) != 0; }

}  // namespace
}  // namespace velocity

void ZEND_FASTCALL zend_objects_store_put(zend_object* object) {
  // With no free handle it is -1, which lies beyond those of any warm-up.
  velocity::warm_objects::note_reuse(EG(objects_store).free_list_head);
  velocity::php_put_object(object);
}

void ZEND_FASTCALL zend_objects_store_call_destructors(zend_objects_store* objects) {
  if (!velocity::ends_warm_request()) return velocity::php_call_destructors(objects);
  velocity::warm_objects::call_destructors();
}

void ZEND_FASTCALL zend_objects_store_free_object_storage(zend_objects_store* objects,
                                                          bool fast_shutdown) {
  if (!velocity::ends_warm_request() || !fast_shutdown) {
    return velocity::php_free_objects(objects, fast_shutdown);
  }
  velocity::warm_objects::release_outside_state();
}

// Of the request's constants, functions and classes. While scripts run, it is OPcache that calls.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): PHP's are not in our style.
void ZEND_FASTCALL zend_hash_discard(HashTable* table, std::uint32_t kept) {
  if (!velocity::ends_warm_request() || EG(active)) velocity::php_discard_entries(table, kept);
}

void zend_interned_strings_deactivate() {
  if (!velocity::ends_warm_request()) velocity::php_free_strings();
}

void shutdown_memory_manager(bool silent, bool full_shutdown) {
  if (!velocity::ends_warm_request()) velocity::php_free_heap(silent, full_shutdown);
}
