// The PHP streams behind the files that a warm-up leaves open.
#pragma once

#include <string>
#include <string_view>

namespace velocity {

// As tmpfile() makes one, or a php://temp that has outgrown memory.
bool has_temporary_name(std::string_view path);

// The absolute path by which a script opened this descriptor, with its links unresolved. Empty if
// none did.
std::string path_given_for(int descriptor);

// Phar unpacks a compressed archive into a temporary file, and appends to it as more is read. In
// memory, each request has its own. It may bail out.
void move_unpacked_phars_to_memory();

}  // namespace velocity
