#include "instances/supervisor/process/worker_identity.h"

#include <grp.h>
#include <pwd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>
#include <optional>

#include "core/base/log.h"
#include "core/base/text.h"
#include "core/settings/hosts.h"
#include "instances/supervisor/process/as_worker.h"

namespace velocity {
namespace {

constexpr id_t kOverflowId = 65534;  // The kernel's, for "nobody" and "nogroup".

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
  return group_of_root != 0 ? group_of_root : kOverflowId;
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

struct Owner {
  uid_t uid;
  gid_t gid;
  std::string_view origin;
  bool replaces_root = false;
};

Owner substitute_for_root() {
  constexpr std::string_view kOrigin = "because root owns the document root; --user names another";
  for (const char* name : {"www-data", "nobody"}) {
    const passwd* entry = ::getpwnam(name);
    if (entry != nullptr && entry->pw_uid != 0)
      return {entry->pw_uid, entry->pw_gid, kOrigin, true};
  }
  return {kOverflowId, kOverflowId, kOrigin, true};
}

Result<Owner> find_owner(const Settings& settings, const Identity* serving) {
  const std::string& root_path = settings::main_root(settings);
  struct stat root {};
  if (::stat(root_path.c_str(), &root) != 0) {
    return fail_errno("cannot find the owner of {}", root_path);
  }
  Owner owner{root.st_uid, root.st_gid, "owner of the document root"};
  if (owner.uid == 0 && !settings.allow_root_workers) owner = substitute_for_root();
  if (serving == nullptr || serving->uid == 0) return owner;
  if (serving->uid != owner.uid) return Owner{serving->uid, serving->gid, "as before the reload"};
  owner.gid = serving->gid;
  return owner;
}

// Names the first directory on the way that is closed.
Result<> enter_root(const std::filesystem::path& root) {
  std::filesystem::path reached;
  for (const std::filesystem::path& step : root) {
    reached /= step;
    if (::access(reached.c_str(), X_OK) != 0)
      return fail_errno("cannot enter {}", reached.native());
  }
  return {};
}

// Nobody chose this user, so a site that would answer every request with 403 must not start.
Result<> check_substitute(const Settings& settings, const Identity& worker) {
  std::error_code ignored;
  const std::string root = std::filesystem::canonical(settings::main_root(settings), ignored);
  const Result<> entered = try_as(worker, [&] { return enter_root(root); });
  if (entered) return {};
  return fail(
      "root owns {0}, so PHP is to run as {1}, but {2}; move the site to where {1} can read it, "
      "such as /srv, or name another --user, or add --allow-root-workers to run PHP as root",
      root, worker.user, entered.error().message);
}

}  // namespace

Result<WorkerIdentity> choose_worker_identity(const Settings& settings, const Identity* serving) {
  const Result<Configured> wanted = look_up(settings);
  if (!wanted) return fail(wanted.error());
  if (::geteuid() != 0) return stay_as_started(settings, *wanted);
  if (auto allowed = check_root_is_allowed(settings, *wanted); !allowed) {
    return fail(allowed.error());
  }

  const Result<Owner> owner = find_owner(settings, serving);
  if (!owner) return fail(owner.error());
  const uid_t uid = wanted->uid.value_or(owner->uid);
  const gid_t gid = wanted->gid.value_or(default_group(uid, wanted->uid.has_value(), owner->gid));

  WorkerIdentity chosen{identity_of(uid, gid),
                        wanted->uid ? user_place(settings) : std::string{owner->origin}};
  if (wanted->gid) chosen.origin += ", " + group_place(settings);
  if (wanted->uid || !owner->replaces_root) return chosen;
  return check_substitute(settings, chosen.identity).map([&] { return chosen; });
}

bool can_read(const Identity& worker, const std::string& file) {
  const pid_t pid = ::fork();
  if (pid == 0) ::_exit(become(worker) && ::access(file.c_str(), R_OK) == 0 ? 0 : 1);
  int status = 0;
  return pid > 0 && TEMP_FAILURE_RETRY(::waitpid(pid, &status, 0)) == pid && status == 0;
}

}  // namespace velocity
