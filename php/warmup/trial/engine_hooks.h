// The engine's hooks, for a throwaway process. They change compiled code, so that process must
// leave none of it in OPcache.
#pragma once

#include <functional>
#include <span>

#include "core/base/result.h"
#include "php/zend/api.h"

namespace velocity {

struct EngineHooks {
  void (*execute_script)(zend_execute_data* frame);
  void (*execute_builtin)(zend_execute_data* call, zval* result);
  // A parser may open one where no function of the network was called. An exception prevents it.
  void (*before_socket)();
  std::span<const std::uint8_t> opcodes{};
  user_opcode_handler_t before_opcode = nullptr;
};

// Also for the code that is loaded already. It cannot be undone.
void install_engine_hooks(const EngineHooks& hooks);

// The code of an error that says why the child did not end well.
inline constexpr int kChildFailed = ECHILD;

// Runs `body` in a child process, which ends when it returns or calls _exit(). The child writes
// its findings to `findings`, which has `bytes` bytes.
Result<> run_in_child(void* findings, std::size_t bytes, const std::function<void(void*)>& body);

template <class Findings>
Result<Findings> find_out_in_child(const std::function<void(Findings&)>& body) {
  static_assert(std::is_trivially_copyable_v<Findings>);
  Findings findings{};
  return run_in_child(&findings, sizeof findings,
                      [&](void* shared) { body(*static_cast<Findings*>(shared)); })
      .map([&] { return findings; });
}

}  // namespace velocity
