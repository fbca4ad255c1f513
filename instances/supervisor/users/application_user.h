// Decides whom an application's PHP runs as.
#pragma once

#include <optional>
#include <string>

#include "core/settings/application.h"
#include "instances/supervisor/users/accounts.h"

namespace velocity {

struct ApplicationUser {
  uid_t uid = 0;
  gid_t gid = 0;
  // Where other applications run as other users. Their roots often share a group, such as www-data,
  // which would open each to the others.
  gid_t isolated_gid = 0;
  gid_t gid_of_root = 0;
  std::string origin;          // Such as "--user" or "owner of the document root".
  bool replaces_root = false;  // Nobody chose it.
  // Another user, who has in effect chosen this one, as by a link on the way to the root.
  std::optional<uid_t> chosen_by;
};

// Started as root: the configured user and group, else the document root's, else www-data or nobody
// in place of root. Started as anyone else: that user, since no change is possible.
// On a reload, `serving` takes the place of the root's owner: whoever can swap the root, PHP
// included, must not thereby choose the user.
Result<ApplicationUser> choose_user(const ApplicationSettings& settings, bool allows_root,
                                    const Identity* serving);

// For a user that replaces root: a site that would answer every request with 403 must not start.
Result<> check_enters_root(const Identity& user, const std::string& real_root);

}  // namespace velocity
