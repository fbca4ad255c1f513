#include "php/warmup/state/warm_objects.h"

#include <algorithm>
#include <array>
#include <bit>
#include <vector>

#include "php/zend/extension_api.h"
#include "php/zend/series.h"

extern "C" {
#include <Zend/zend_closures.h>
}

namespace velocity::warm_objects {
namespace {

// The objects of any other extension may have a transaction to roll back or a file to finish.
// Those of SplFileObject are streams, which PHP closes by themselves.
constexpr auto kModulesOfPlainMemory =
    std::to_array<std::string_view>({"Core", "date", "hash", "random", "Reflection", "SPL"});

constexpr std::uint32_t kWordBits = 64;

// A bit for each handle that the warm-up used, set if the end of a request must look at it. All
// later handles count as set.
std::vector<std::uint64_t> marks;

void mark(std::uint32_t handle) { marks[handle / kWordBits] |= 1ULL << (handle % kWordBits); }

// The first from `handle` upwards.
std::uint32_t next_marked(std::uint32_t handle) {
  for (; handle / kWordBits < marks.size(); handle += kWordBits - handle % kWordBits) {
    const std::uint64_t rest = marks[handle / kWordBits] >> (handle % kWordBits);
    if (rest != 0) return handle + std::countr_zero(rest);
  }
  return handle;
}

// The first below `handle`, or 0, which no object has.
std::uint32_t previous_marked(std::uint32_t handle) {
  for (; handle > 0; handle -= (handle - 1) % kWordBits + 1) {
    const std::uint32_t last = handle - 1;
    if (last / kWordBits >= marks.size()) return last;
    const std::uint64_t rest = marks[last / kWordBits] << (kWordBits - 1 - last % kWordBits);
    if (rest != 0) return last - std::countl_zero(rest);
  }
  return 0;
}

bool has_destructor(const zend_object& object) {
  return object.handlers->dtor_obj != zend_objects_destroy_object ||
         object.ce->destructor != nullptr;
}

bool is_plain(const zend_object& object) {
  return object.handlers->free_obj == zend_object_std_dtor || object.ce == zend_ce_closure;
}

bool holds_only_memory(const zend_object& object) {
  if (is_plain(object)) return true;
  const zend_class_entry* type = object.ce;
  while (type != nullptr && type->type != ZEND_INTERNAL_CLASS) type = type->parent;
  return type != nullptr && type->info.internal.module != nullptr &&
         std::ranges::count(kModulesOfPlainMemory, type->info.internal.module->name) > 0;
}

// Null if the handle is free, or the object has been through this step.
zend_object* claim(std::uint32_t handle, std::uint32_t step_flag) {
  zend_object* object = EG(objects_store).object_buckets[handle];
  if (!IS_OBJ_VALID(object) || (OBJ_FLAGS(object) & step_flag) != 0) return nullptr;
  GC_ADD_FLAGS(object, step_flag);
  return object;
}

}  // namespace

void classify() {
  const std::uint32_t top = EG(objects_store).top;
  marks.assign((top + kWordBits - 1) / kWordBits, 0);
  for (std::uint32_t handle = top; handle % kWordBits != 0; ++handle) mark(handle);
  for (const zend_object* object : live_objects()) {
    if (has_destructor(*object) || !holds_only_memory(*object)) mark(object->handle);
  }
}

void note_reuse(std::uint32_t handle) {
  if (handle / kWordBits < marks.size()) mark(handle);
}

// A destructor may make objects. They get new handles, so the loop comes to them too.
void call_destructors() {
  EG(flags) |= EG_FLAGS_OBJECT_STORE_NO_REUSE;
  if (!kDestructorsMaySwitchFibers) zend_fiber_switch_block();
  for (auto at = next_marked(1); at < EG(objects_store).top; at = next_marked(at + 1)) {
    zend_object* object = claim(at, IS_OBJ_DESTRUCTOR_CALLED);
    if (object == nullptr || !has_destructor(*object)) continue;
    GC_ADDREF(object);
    object->handlers->dtor_obj(object);
    GC_DELREF(object);
  }
  if (!kDestructorsMaySwitchFibers) zend_fiber_switch_unblock();
}

void release_outside_state() {
  for (auto at = previous_marked(EG(objects_store).top); at > 0; at = previous_marked(at)) {
    zend_object* object = claim(at, IS_OBJ_FREE_CALLED);
    if (object == nullptr) continue;
    // A WeakMap must hear of its key's end, or it would touch the key after that is freed.
    if (is_plain(*object) && (OBJ_FLAGS(object) & IS_OBJ_WEAKLY_REFERENCED) == 0) continue;
    GC_ADDREF(object);
    object->handlers->free_obj(object);
  }
}

}  // namespace velocity::warm_objects
