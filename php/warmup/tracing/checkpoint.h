// A moment of a boot that two runs of it can agree on, though only one has OPcache: the moment
// before the nth call of a built-in function with one and the same call stack.
#pragma once

#include <cstdint>
#include <optional>

#include "core/protocol/control.h"
#include "php/zend/api.h"

namespace velocity {

struct Checkpoint {
  control::Text<256> function;
  std::size_t stack_hash = 0;
  std::uint32_t ordinal = 0;  // From 1. With 0 it is the moment before any code.

  explicit operator bool() const { return ordinal != 0; }
};

// It covers the function, and each caller's line and class. Nothing for a call that the zygote
// cannot hook, such as that of a method's inherited copy.
std::optional<std::size_t> hash_stack(const zend_execute_data* call);

// Calls `arrive` once, when the code that runs next gets there.
void await_checkpoint(const Checkpoint& checkpoint, void (*arrive)());

// A file is compiled once and not in each request, so what its compiling raises is no part of a
// boot. Until the second call, that goes past the application's error handler.
void hide_compiling_from_application();
void show_compiling_to_application();
bool is_compiling();

}  // namespace velocity
