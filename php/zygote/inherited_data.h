// Makes each later fork of this process cheaper, in time and in the kernel's memory.
//
// For every mapping that has been written to, a fork copies page tables and adds a node to a tree
// that holds all earlier forks. It also waits while the kernel walks that tree to age a page. PHP
// loads over a hundred libraries with two such mappings each. An unwritten file needs none of this.
#pragma once

namespace velocity {

// Moves the libraries' data and malloc's heap into sealed memory files, at the same addresses and
// with the same protection. What cannot be moved stays as it is.
void move_inherited_data_to_files();

// For a fork: takes over the stack from here to `end`, and drops what lies below. The parent goes
// on writing there, and would leave each fork a few pages that still belong to its own tree.
void claim_stack(const void* end);

}  // namespace velocity
