// The zygote blocks the signals that end a program, so one that a warm-up starts could not be told
// to end. Since PHP 8.3, proc_open() starts it by posix_spawn(), which runs no fork handler.
#include <dlfcn.h>
#include <spawn.h>

#include <csignal>

#include "php/warmup/state/warm_state.h"

namespace velocity {
namespace {

using Spawn = decltype(&::posix_spawn);

// Bound at load, before any fork.
const auto libc_spawn = reinterpret_cast<Spawn>(::dlsym(RTLD_NEXT, "posix_spawn"));
const auto libc_spawn_from_path = reinterpret_cast<Spawn>(::dlsym(RTLD_NEXT, "posix_spawnp"));

int spawn_unblocked(Spawn spawn, pid_t* pid, const char* program,
                    const posix_spawn_file_actions_t* actions, const posix_spawnattr_t* given,
                    char* const* arguments, char* const* environment) {
  if (given != nullptr || !is_warming_up()) {
    return spawn(pid, program, actions, given, arguments, environment);
  }
  sigset_t none;
  ::sigemptyset(&none);
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  ::posix_spawnattr_setsigmask(&attributes, &none);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  const int error = spawn(pid, program, actions, &attributes, arguments, environment);
  ::posix_spawnattr_destroy(&attributes);
  return error;
}

}  // namespace
}  // namespace velocity

// These stand in for glibc's.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" int posix_spawn(pid_t* pid, const char* path, const posix_spawn_file_actions_t* actions,
                           const posix_spawnattr_t* attributes, char* const* arguments,
                           char* const* environment) {
  return velocity::spawn_unblocked(velocity::libc_spawn, pid, path, actions, attributes, arguments,
                                   environment);
}

extern "C" int posix_spawnp(pid_t* pid, const char* name, const posix_spawn_file_actions_t* actions,
                            const posix_spawnattr_t* attributes, char* const* arguments,
                            char* const* environment) {
  return velocity::spawn_unblocked(velocity::libc_spawn_from_path, pid, name, actions, attributes,
                                   arguments, environment);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
