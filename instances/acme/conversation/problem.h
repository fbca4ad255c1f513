// Why a conversation failed, and what that means for the next one.
#pragma once

#include "instances/acme/conversation/environment.h"

namespace velocity::acme {

struct Problem {
  std::string reason;
  std::string type;       // The authority's, such as "badNonce", if it has answered.
  Seconds retry_after{};  // As the authority asks.
  bool is_transient = false;
  bool in_challenge = false;
};

template <class T = void>
using Outcome = tl::expected<T, Problem>;

template <class... Args>
[[nodiscard]] tl::unexpected<Problem> give_up(fmt::format_string<Args...> format, Args&&... args) {
  return tl::unexpected{Problem{fmt::format(format, std::forward<Args>(args)...)}};
}

[[nodiscard]] inline tl::unexpected<Problem> give_up(Problem problem) {
  return tl::unexpected{std::move(problem)};
}

}  // namespace velocity::acme
