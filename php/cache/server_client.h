// PHP's end of the socket on which the supervisor takes purges and publications. It knows nothing
// of PHP, and keeps no descriptor between calls.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace velocity {

// Whom a packet is for.
struct Destination {
  std::string socket_name;  // Empty for every server on the machine that may serve the directory.
  std::string application;
  std::string directory;
  bool is_confidential = false;  // Then not even root shows the packet to every user's socket.
};

// Gets a server's answer, or nothing if that has not come in time. False spares the other servers.
using OnAnswer = std::function<bool(std::optional<char> answer)>;

// No server acts on the packet twice. Without a server, `on_answer` is never called.
void ask_servers(const Destination& destination, std::string_view packet,
                 const OnAnswer& on_answer);

}  // namespace velocity
