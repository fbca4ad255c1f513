#include "instances/supervisor/worker_identity.h"

#include <grp.h>
#include <pwd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <optional>

#include "core/base/log.h"
#include "core/base/text.h"
#include "core/settings/hosts.h"

namespace velocity {
namespace {

constexpr gid_t kNoGroup = 65534;  // The kernel's overflow group: "nogroup" or "nobody".

std::string user_place(const Settings& settings) {
  return settings.origin_of("Q.webserver.user").place;
}

std::string group_place(const Settings& settings) {
  return settings.origin_of("Q.webserver.group").place;
}

// A number needs no entry in the system's lists, as containers often have none. To setresuid(), -1
// means "stay as you are".
std::optional<id_t> parse_id(const std::string& text) {
  const auto id = parse_number<id_t>(text);
  return id == static_cast<id_t>(-1) ? std::nullopt : id;
}

struct Configured {
  std::optional<uid_t> uid;
  std::optional<gid_t> gid;
};

Result<Configured> look_up(const Settings& settings) {
  Configured ids;
  if (!settings.user.empty()) {
    const passwd* entry = ::getpwnam(settings.user.c_str());
    ids.uid = entry != nullptr ? entry->pw_uid : parse_id(settings.user);
    if (!ids.uid) return fail("{}: unknown user \"{}\"", user_place(settings), settings.user);
  }
  if (!settings.group.empty()) {
    const group* entry = ::getgrnam(settings.group.c_str());
    ids.gid = entry != nullptr ? entry->gr_gid : parse_id(settings.group);
    if (!ids.gid) return fail("{}: unknown group \"{}\"", group_place(settings), settings.group);
  }
  return ids;
}

std::vector<gid_t> groups_of(const std::string& user, gid_t gid) {
  std::vector<gid_t> groups(1);
  int count = 1;
  while (::getgrouplist(user.c_str(), gid, groups.data(), &count) < 0) groups.resize(count);
  groups.resize(count);
  return groups;
}

Identity identity_of(uid_t uid, gid_t gid) {
  Identity identity{uid, gid, {gid}, std::to_string(uid), std::to_string(gid), "/"};
  if (const group* entry = ::getgrgid(gid)) identity.group = entry->gr_name;
  if (const passwd* entry = ::getpwuid(uid)) {
    identity.user = entry->pw_name;
    identity.home = entry->pw_dir;
    identity.groups = groups_of(identity.user, gid);
  }
  return identity;
}

// A named user gets its own group, as under php-fpm; the root's owner gets the root's group. Root's
// group, which `chown user` leaves on a directory, is never passed on unasked.
gid_t default_group(uid_t uid, bool named, gid_t group_of_root) {
  if (!named && (group_of_root != 0 || uid == 0)) return group_of_root;
  if (const passwd* entry = ::getpwuid(uid)) return entry->pw_gid;
  return group_of_root != 0 ? group_of_root : kNoGroup;
}

WorkerIdentity stay_as_started(const Settings& settings, const Configured& wanted) {
  const Identity self = identity_of(::geteuid(), ::getegid());
  if (wanted.uid.value_or(self.uid) != self.uid) {
    log::warning("{} is ignored: only root can become {}", user_place(settings), settings.user);
  }
  if (wanted.gid.value_or(self.gid) != self.gid) {
    log::warning("{} is ignored: only root can join {}", group_place(settings), settings.group);
  }
  return {self, "the user who started the server"};
}

Result<> check_root_is_allowed(const Settings& settings, const Configured& wanted) {
  if (settings.allow_root_workers || (wanted.uid != 0U && wanted.gid != 0U)) return {};
  return fail("{}: refusing to run PHP as root; name another, or add --allow-root-workers",
              wanted.uid == 0U ? user_place(settings) : group_place(settings));
}

}  // namespace

Result<WorkerIdentity> choose_worker_identity(const Settings& settings, const Identity* serving) {
  const Result<Configured> wanted = look_up(settings);
  if (!wanted) return fail(wanted.error());
  if (::geteuid() != 0) return stay_as_started(settings, *wanted);
  if (auto allowed = check_root_is_allowed(settings, *wanted); !allowed) {
    return fail(allowed.error());
  }

  const std::string& root_path = settings::main_root(settings);
  struct stat root {};
  if (::stat(root_path.c_str(), &root) != 0) {
    return fail_errno("cannot find the owner of {}", root_path);
  }
  if (serving != nullptr && serving->uid != 0) {
    root.st_uid = serving->uid;
    root.st_gid = serving->gid;
  }
  const uid_t uid = wanted->uid.value_or(root.st_uid);
  const gid_t gid = wanted->gid.value_or(default_group(uid, wanted->uid.has_value(), root.st_gid));
  if (uid == 0 && !settings.allow_root_workers) {
    log::warning("workers run as root, because root owns {}; name another user with --user",
                 root_path);
  }

  std::string origin = wanted->uid ? user_place(settings) : "owner of the document root";
  if (wanted->gid) origin += ", " + group_place(settings);
  return WorkerIdentity{identity_of(uid, gid), origin};
}

bool can_read(const Identity& worker, const std::string& file) {
  const pid_t pid = ::fork();
  if (pid == 0) ::_exit(become(worker) && ::access(file.c_str(), R_OK) == 0 ? 0 : 1);
  int status = 0;
  return pid > 0 && TEMP_FAILURE_RETRY(::waitpid(pid, &status, 0)) == pid && status == 0;
}

}  // namespace velocity
