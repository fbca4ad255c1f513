// The [HOST=] and [PATH=] sections that PHP has read from its ini files. For the zygote's start.
#pragma once

#include <string>
#include <vector>

#include "core/protocol/zygote_config.h"

namespace velocity {

// In lower case, and in the order of the files.
std::vector<std::string> host_section_names();

// Scripts run under their root's real path, which a [PATH=] that goes through a link would miss.
// This repeats each such section for the real path, and returns the repeats as ini text.
std::string repeat_path_sections_for_real_roots(const ZygoteConfig& config);

}  // namespace velocity
