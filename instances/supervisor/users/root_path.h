// Whom a document root belongs to, and who could have made its path lead there.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "core/base/result.h"

namespace velocity {

struct RootOwner {
  uid_t uid = 0;
  gid_t gid = 0;
  // Another user, who could have aimed the path at a directory that is not that user's to deploy.
  std::optional<uid_t> chosen_by;
};

Result<RootOwner> examine_root(const std::string& path);

}  // namespace velocity
