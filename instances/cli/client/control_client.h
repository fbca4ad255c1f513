// A command's end of the control socket. It never sends a signal.
#pragma once

#include <string>
#include <string_view>

#include "instances/supervisor/files/run_files.h"

namespace velocity {

// Sends `request`, such as "status json", and waits for the answer.
Result<std::string> ask_server(const std::string& pid_file, std::string_view request);

// Returns when the server and all its processes have ended.
Result<> stop_server(const std::string& pid_file);

// For the errors of both. The message is then empty, or describes a stale pid file.
inline bool means_not_running(const Error& error) { return error.code == ESRCH; }

}  // namespace velocity
