// How a script asks the supervisor to purge or to publish, whether it runs in a worker, in a job or
// from a shell. The socket is a SOCK_SEQPACKET one with an abstract name, so it needs no file that
// every user can reach. A connection carries one packet each way, and the answer comes when the
// work is done. core/purge/message.h and core/push/publication.h define the script's packets.
#pragma once

#include <string_view>

namespace velocity {

// A random ending follows, so that no other user can take the name first.
inline constexpr std::string_view kScriptSocketPrefix = "velocity-scripts-";
// For the server's own processes, it holds their address: the socket's name, a blank and their
// application's name. Others look for sockets with that prefix.
inline constexpr const char* kScriptSocketVariable = "VELOCITY_SCRIPT_SOCKET";

enum class ScriptAnswer : char {
  kDone = 'd',
  kNotHere = 'n',  // This server has no cache, or no hub, for the application.
  kRefused = 'r',
  kMalformed = 'm',
  // Only to a publication.
  kFaceIsOff = 'o',
  kBothFaces = 'b',
  kOthersHost = 'h',
  kSeveralApplications = 's',
  kTooFast = 't',
};

}  // namespace velocity
