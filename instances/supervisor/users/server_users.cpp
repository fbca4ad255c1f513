#include "instances/supervisor/users/server_users.h"

#include <unistd.h>

#include <algorithm>
#include <map>

#include "core/base/log.h"
#include "instances/supervisor/users/instance_user.h"

namespace velocity {

ServerUsers::ServerUsers(const Settings& settings, const IdentityOf& serving) {
  const bool is_only = settings.applications.size() == 1;
  std::set<std::optional<uid_t>> link_owners;
  for (const ApplicationSettings& application : settings.applications) {
    const log::ApplicationScope scope{is_only ? "" : std::string_view{application.name}};
    const Identity* before = serving(application.name);
    const auto& user =
        users_.emplace_back(choose_user(application, settings.server.allow_root_workers, before));
    link_owners.insert(user ? user->chosen_by : std::nullopt);
    if (user) {
      uids_.insert(user->uid);
    } else if (before != nullptr) {
      // Without a new plan, the old release goes on as its user.
      uids_.insert(before->uid);
      kept_groups_.insert(before->gid);
    }
  }
  has_one_link_owner_ = link_owners.size() == 1;
}

bool ServerUsers::isolates() const { return ::geteuid() == 0 && uids_.size() != 1; }

std::vector<Identity> ServerUsers::php_users(Accounts& accounts) const {
  std::vector<Identity> identities;
  std::set<std::pair<uid_t, gid_t>> seen;
  const bool has_own_groups = isolates();
  for (const auto& user : users_) {
    if (!user) continue;
    const gid_t gid = has_own_groups ? user->isolated_gid : user->gid;
    if (seen.emplace(user->uid, gid).second) {
      identities.push_back(accounts.identity_of(user->uid, gid));
    }
  }
  return identities;
}

Identity ServerUsers::instance_user(const std::vector<Identity>& php_users,
                                    Accounts& accounts) const {
  std::set<gid_t> groups = kept_groups_;
  for (const Identity& identity : php_users) groups.insert(identity.gid);
  if (isolates()) {
    for (const auto& user : users_) groups.insert(user ? user->gid_of_root : 0);
    return choose_instance_user(uids_, groups, accounts);
  }

  Identity identity = !php_users.empty()
                          ? php_users.front()
                          : accounts.identity_of(uids_.empty() ? ::geteuid() : *uids_.begin(),
                                                 groups.empty() ? ::getegid() : *groups.begin());
  for (const gid_t gid : groups) {
    if (std::ranges::count(identity.groups, gid) == 0) identity.groups.push_back(gid);
  }
  return identity;
}

void ServerUsers::warn_of_shared_groups(const Settings& settings,
                                        const std::vector<Identity>& php_users) const {
  std::multimap<gid_t, const Identity*> members;
  for (const Identity& identity : php_users) {
    for (const gid_t gid : identity.groups) members.emplace(gid, &identity);
  }
  for (std::size_t i = 0; i < users_.size(); ++i) {
    if (!users_[i] || users_[i]->gid_of_root == 0) continue;
    const auto [first, last] = members.equal_range(users_[i]->gid_of_root);
    const auto other = std::find_if(
        first, last, [&](const auto& member) { return member.second->uid != users_[i]->uid; });
    if (other == last) continue;
    log::warning(
        "PHP that runs as {} is in the group of {}, and can read what that group can; give each "
        "application a user and a group of its own",
        other->second->user, settings.applications[i].root);
    members.erase(first, last);  // Once for each group.
  }
}

}  // namespace velocity
