// What --warmup=auto stands for.
#pragma once

#include <string>

namespace velocity {

// The name of a ready warm-up, or nothing where none would gain anything.
std::string detect_warmup(const std::string& root);

// Whether the root holds the kind of application that a ready warm-up is for.
bool suits_ready_warmup(const std::string& root, const std::string& name);

}  // namespace velocity
