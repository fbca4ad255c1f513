#include "instances/supervisor/users/accounts.h"

#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <unistd.h>

#include "core/base/text.h"
#include "core/system/fd.h"

namespace velocity {
namespace {

// To setresuid(), -1 means "stay as you are".
std::optional<id_t> parse_id(const std::string& text) {
  const auto id = parse_number<id_t>(text);
  return id == static_cast<id_t>(-1) ? std::nullopt : id;
}

std::vector<gid_t> groups_of(const std::string& user, gid_t gid) {
  std::vector<gid_t> groups(1);
  int count = 1;
  while (::getgrouplist(user.c_str(), gid, groups.data(), &count) < 0) groups.resize(count);
  groups.resize(count);
  return groups;
}

}  // namespace

std::optional<uid_t> find_user(const std::string& text) {
  const passwd* entry = ::getpwnam(text.c_str());
  return entry != nullptr ? entry->pw_uid : parse_id(text);
}

std::optional<gid_t> find_group(const std::string& text) {
  const group* entry = ::getgrnam(text.c_str());
  return entry != nullptr ? entry->gr_gid : parse_id(text);
}

std::optional<gid_t> own_group_of(uid_t uid) {
  const passwd* entry = ::getpwuid(uid);
  return entry != nullptr ? std::optional{entry->pw_gid} : std::nullopt;
}

const Identity& Accounts::identity_of(uid_t uid, gid_t gid) {
  const auto [found, is_new] = known_.try_emplace({uid, gid});
  Identity& identity = found->second;
  if (!is_new) return identity;

  identity = {uid, gid, {gid}, std::to_string(uid), std::to_string(gid), "/"};
  if (const group* entry = ::getgrgid(gid)) identity.group = entry->gr_name;
  if (const passwd* entry = ::getpwuid(uid)) {
    identity.user = entry->pw_name;
    identity.home = entry->pw_dir;
    identity.groups = groups_of(identity.user, gid);
  }
  return identity;
}

bool can_read(const Identity& user, const std::string& file) {
  const FileAccessAs access{user};
  return access && Fd{::open(file.c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)};
}

bool is_permitted(const Identity& user, const std::string& path, int mode) {
  const FileAccessAs access{user};
  return ::faccessat(AT_FDCWD, path.c_str(), mode, AT_EACCESS) == 0 || errno != EACCES;
}

}  // namespace velocity
