// Redirects the calls that one loaded library makes to a function of another. PHP loads extensions
// with RTLD_DEEPBIND, so a function of the same name in this program would not be found first.
#pragma once

#include <dlfcn.h>

#include <span>
#include <string_view>

namespace velocity {

// `library` is as for dlsym(). False if it has no such symbol.
template <class Pointer>
bool look_up(void* library, Pointer& pointer, const char* name) {
  pointer = reinterpret_cast<Pointer>(::dlsym(library, name));
  return pointer != nullptr;
}

struct Redirection {
  std::string_view name;
  void* replacement;
};

// `inside` is any address in that library. It changes all or nothing: false if the library does
// not import one of them.
[[nodiscard]] bool redirect_imports(const void* inside, std::span<const Redirection> redirections);

}  // namespace velocity
