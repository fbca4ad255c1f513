// What --warmup=auto stands for.
#pragma once

#include <string>

namespace velocity {

// The name of a ready warm-up, or nothing where none would gain anything.
std::string detect_warmup(const std::string& root);

}  // namespace velocity
