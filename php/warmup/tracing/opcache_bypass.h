// Lets a throwaway process change compiled code without touching OPcache's shared memory.
#pragma once

#include <span>
#include <vector>

#include "php/zend/api.h"

namespace velocity {

// From now on, files are compiled into the process's own memory. Those of opcache.preload cannot
// be, and the result is their top-level code.
std::vector<const zend_op_array*> bypass_opcache();

// Swaps the shared pages that hold `code` for copies.
void make_private(std::span<zend_op> code);

}  // namespace velocity
