// For this folder's sources only, since it brings in the JSON library.
#pragma once

#include <nlohmann/json.hpp>

#include "core/system/privileges.h"

namespace velocity {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Identity, uid, gid, groups, user, group, home)

}  // namespace velocity
