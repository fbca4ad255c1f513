// Makes each later fork of this process cheaper, in time and in the kernel's memory.
//
// PHP loads over a hundred libraries, and the loader has written to two mappings of each. For every
// such mapping, a fork copies page tables and adds a node to a tree that holds all earlier forks.
// A mapping of a file that nothing has written to needs neither.
#pragma once

namespace velocity {

// Moves that data into sealed memory files, at the same addresses and with the same protection.
// What cannot be moved stays as it is.
void move_library_data_to_files();

}  // namespace velocity
