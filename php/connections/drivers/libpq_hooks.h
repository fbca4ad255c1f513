// Keeps the connections of libpq, which both pgsql and PDO use.
//
// libpq has sockets and TLS of its own. For a connection that is reused, it is told that the host's
// address is a Unix socket, on which it never asks for TLS. Its connect then gets the kept socket,
// and its start-up is answered from memory. Its options stay as they are, so a PQreset() makes a
// true connection with all the checks that the script asked for.
#pragma once

namespace velocity {

void hook_libpq();

}  // namespace velocity
