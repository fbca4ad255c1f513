// Decides whom each application and the instances run as.
#pragma once

#include <functional>
#include <set>
#include <vector>

#include "core/settings/settings.h"
#include "instances/supervisor/users/application_user.h"

namespace velocity {

// By an application's name. Null for one that does not serve.
using IdentityOf = std::function<const Identity*(const std::string&)>;

class ServerUsers {
 public:
  ServerUsers(const Settings& settings, const IdentityOf& serving);

  // In the order of the settings.
  [[nodiscard]] const Result<ApplicationUser>& of(std::size_t application) const {
    return users_[application];
  }
  [[nodiscard]] const std::set<uid_t>& uids() const { return uids_; }
  // Whether instances run as a user that no application has.
  [[nodiscard]] bool isolates() const;
  // One user's links lead to all the roots, so that user gains nothing by choosing among them.
  [[nodiscard]] bool has_one_link_owner() const { return has_one_link_owner_; }

  // Each once.
  std::vector<Identity> php_users(Accounts& accounts) const;
  Identity instance_user(const std::vector<Identity>& php_users, Accounts& accounts) const;
  // Such as PHP that runs as www-data, beside roots that belong to ada:www-data.
  void warn_of_shared_groups(const Settings& settings,
                             const std::vector<Identity>& php_users) const;

 private:
  std::vector<Result<ApplicationUser>> users_;
  std::set<uid_t> uids_;
  std::set<gid_t> kept_groups_;  // Of releases that go on without a new plan.
  bool has_one_link_owner_ = false;
};

}  // namespace velocity
