// The head that a worker wrote (see Report), checked and made fit for any protocol.
#pragma once

#include <string_view>
#include <vector>

#include "core/base/result.h"
#include "core/http/response.h"

namespace velocity {

// The result points into `text`, which must be a private copy, and into `fields`, whose content
// is replaced. Fields that belong to the server or to the connection are left out.
Result<ResponseHead> parse_script_head(std::string_view text, std::vector<Field>& fields);

}  // namespace velocity
