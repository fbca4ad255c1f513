// Runs one request in a CGI program: a child of the worker, in the worker's process group.
#pragma once

#include <map>
#include <string>

#include "core/protocol/worker_messages.h"
#include "php/request/response.h"

namespace velocity {

struct CgiLaunch {
  std::string program;
  std::string ini;  // The text of its php.ini.
  std::map<std::string, std::string> environment;
};

// Returns when the program has ended, and `response` with it. False when the worker must exit,
// which is how a client learns that a response broke off.
[[nodiscard]] bool run_cgi_program(CgiLaunch launch, const ScriptRequest& message, int body_file,
                                   Response& response);

}  // namespace velocity
