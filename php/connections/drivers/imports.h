// Redirects the calls that one loaded library makes to a function of another. PHP loads extensions
// with RTLD_DEEPBIND, so a function of the same name in this program would not be found first.
#pragma once

#include <span>
#include <string_view>

namespace velocity {

struct Redirection {
  std::string_view name;
  void* replacement;
};

// `inside` is any address in that library. It changes all or nothing: false if the library does
// not import one of them.
[[nodiscard]] bool redirect_imports(const void* inside, std::span<const Redirection> redirections);

}  // namespace velocity
