#include "php/warmup/invalidation/opcache_status.h"

#include <sys/mman.h>

#include <atomic>
#include <utility>

#include "php/zend/intercept.h"
#include "php/zend/modules.h"

namespace velocity {
namespace {

// Set once, in the zygote, to memory that it shares with its workers.
std::atomic<bool>* reset_was_called = nullptr;

void reset_observed(INTERNAL_FUNCTION_PARAMETERS) {
  call_intercepted(INTERNAL_FUNCTION_PARAM_PASSTHRU);
  if (Z_TYPE_P(return_value) == IS_TRUE) *reset_was_called = true;
}

bool is_set_in(const zval& status, std::string_view key) {
  if (Z_TYPE(status) != IS_ARRAY) return false;
  const zval* value = zend_hash_str_find(Z_ARR(status), key.data(), key.size());
  return value != nullptr && Z_TYPE_P(value) == IS_TRUE;
}

// The module's own list still has a function that is disabled. Null without OPcache.
zif_handler find_status_function() {
  const auto* module = find_extension("zend opcache");
  if (module == nullptr) return nullptr;
  for (const zend_function_entry* entry = module->functions; entry->fname != nullptr; ++entry) {
    if (entry->fname == std::string_view{"opcache_get_status"}) return entry->handler;
  }
  return nullptr;
}

}  // namespace

Result<> OpcacheStatus::observe_resets() {
  void* shared = ::mmap(nullptr, sizeof *reset_was_called, PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared == MAP_FAILED) return fail_errno("cannot watch OPcache");
  reset_was_called = static_cast<std::atomic<bool>*>(shared);
  intercept("opcache_reset", reset_observed);
  return {};
}

OpcacheStatus::OpcacheStatus() : heap_{zend_mm_startup()} {
  if (heap_ == nullptr) return;
  // A heap lies in its first chunk.
  const std::size_t offset = reinterpret_cast<std::uintptr_t>(heap_) % ZEND_MM_CHUNK_SIZE;
  ::madvise(static_cast<char*>(heap_) - offset, ZEND_MM_CHUNK_SIZE, MADV_DONTFORK);
}

OpcacheStatus::Restart OpcacheStatus::pending_restart() const {
  const zif_handler get_status = find_status_function();
  if (get_status == nullptr || heap_ == nullptr) return Restart::kNone;
  zend_function function{ZEND_INTERNAL_FUNCTION};
  struct {
    zend_execute_data frame;
    zval with_scripts;
  } call{{.func = &function}};
  static_assert(sizeof call.frame == ZEND_CALL_FRAME_SLOT * sizeof(zval));
  ZEND_CALL_NUM_ARGS(&call.frame) = 1;
  ZVAL_FALSE(&call.with_scripts);

  zend_mm_heap* const heap = zend_mm_set_heap(static_cast<zend_mm_heap*>(heap_));
  zend_execute_data* const frame = std::exchange(EG(current_execute_data), &call.frame);
  char* const script =
      std::exchange(SG(request_info).path_translated, INI_STR("opcache.restrict_api"));
  zval status;
  ZVAL_NULL(&status);
  get_status(&call.frame, &status);
  const bool is_pending = is_set_in(status, "restart_pending");
  zval_ptr_dtor_nogc(&status);
  SG(request_info).path_translated = script;
  EG(current_execute_data) = frame;
  zend_mm_set_heap(heap);

  if (!is_pending) return Restart::kNone;
  return *reset_was_called ? Restart::kAskedFor : Restart::kOutOfRoom;
}

}  // namespace velocity
