// Where a supervisor tells its operator the token. A file would not do: PHP may run as the very
// user who started the server. The socket has an abstract name, so it needs no pid file and leaves
// nothing behind, and it speaks the control socket's protocol under that one's rules.
#pragma once

#include <sys/types.h>

#include <set>
#include <string>

#include "core/base/result.h"
#include "core/system/fd.h"

namespace velocity {

inline constexpr std::string_view kTokenRequest = "token";

Result<Fd> listen_for_token_requests();
// Those that listen for such requests, in this process's namespaces.
std::set<pid_t> find_supervisors();
Result<std::string> ask_for_token(pid_t supervisor);

}  // namespace velocity
