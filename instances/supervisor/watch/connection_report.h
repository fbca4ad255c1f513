// Who holds the server's sockets whose clients have hung up.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace velocity {

struct SocketHolder {
  pid_t pid = 0;  // 0 when it cannot be told.
  // "instance", "zygote", "worker", "listener" for a socket not yet accepted, or "unknown".
  std::string_view role;
  std::uint64_t count = 0;
};

struct ConnectionReport {
  static constexpr std::size_t kHoldersMax = 64;  // So that the JSON fits a control::Answer.

  std::string_view source;  // "ebpf" or "proc".
  std::uint64_t open = 0;
  std::optional<std::uint64_t> close_wait;
  std::vector<SocketHolder> holders;  // Those with most come first.

  [[nodiscard]] std::string json() const;
};

}  // namespace velocity
