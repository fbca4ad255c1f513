// Failures that are expected to happen come back as values, with a message fit for an operator.
#pragma once

#include <fmt/core.h>

#include <cerrno>
#include <cstring>
#include <string>
#include <tl/expected.hpp>
#include <utility>

namespace velocity {

struct Error {
  std::string message;
  int code = 0;  // The errno behind it, if any.
};

template <class T = void>
using Result = tl::expected<T, Error>;

template <class... Args>
[[nodiscard]] tl::unexpected<Error> fail(fmt::format_string<Args...> format, Args&&... args) {
  return tl::unexpected{Error{fmt::format(format, std::forward<Args>(args)...)}};
}

[[nodiscard]] inline tl::unexpected<Error> fail(Error error) {
  return tl::unexpected{std::move(error)};
}

// As fail(), followed by what errno says.
template <class... Args>
[[nodiscard]] tl::unexpected<Error> fail_errno(fmt::format_string<Args...> format, Args&&... args) {
  const int code = errno;
  const std::string what = fmt::format(format, std::forward<Args>(args)...);
  return tl::unexpected{Error{what + ": " + std::strerror(code), code}};
}

}  // namespace velocity
