// The [HOST=] and [PATH=] sections that PHP has read from its ini files.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/protocol/zygote_config.h"

namespace velocity {

// In lower case, and in the order of the files.
std::vector<std::string> host_section_names();

// Whether PHP would take something of php.ini for that host's section. It takes a plain value of
// that name for one too, and then crashes.
bool would_pass_for_host_section(std::string_view host);

// Each section that sets `from` but not `to` gets that value for both. Returns them as ini text.
std::string copy_within_sections(std::string_view from, std::string_view to);

// Scripts run under the root's real path, which a [PATH=] that goes through a link would miss.
// This repeats each such section for the real path, and returns the repeats as ini text.
std::string repeat_path_sections_for_real_root(const ZygoteConfig& config);

}  // namespace velocity
