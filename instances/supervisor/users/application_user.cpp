#include "instances/supervisor/users/application_user.h"

#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "core/base/log.h"
#include "instances/supervisor/users/root_path.h"

namespace velocity {
namespace {

std::string user_place(const Origins& settings) {
  return settings.origin_of("Q.webserver.user").place;
}
std::string group_place(const Origins& settings) {
  return settings.origin_of("Q.webserver.group").place;
}

struct Configured {
  std::optional<uid_t> uid;
  std::optional<gid_t> gid;
};

Result<Configured> look_up(const ApplicationSettings& settings) {
  Configured ids;
  if (!settings.user.empty()) {
    ids.uid = find_user(settings.user);
    if (!ids.uid) return fail("{}: unknown user \"{}\"", user_place(settings), settings.user);
  }
  if (!settings.group.empty()) {
    ids.gid = find_group(settings.group);
    if (!ids.gid) return fail("{}: unknown group \"{}\"", group_place(settings), settings.group);
  }
  return ids;
}

// A named user gets its own group, as under php-fpm; the root's owner gets the root's group. Root's
// group, which `chown user` leaves on a directory, is never passed on unasked.
gid_t default_group(uid_t uid, bool named, gid_t group_of_root) {
  if (!named && (group_of_root != 0 || uid == 0)) return group_of_root;
  return own_group_of(uid).value_or(group_of_root != 0 ? group_of_root : kOverflowId);
}

ApplicationUser stay_as_started(const ApplicationSettings& settings, const Configured& wanted) {
  const uid_t uid = ::geteuid();
  const gid_t gid = ::getegid();
  if (wanted.uid.value_or(uid) != uid) {
    log::warning("{} is ignored: only root can become {}", user_place(settings), settings.user);
  }
  if (wanted.gid.value_or(gid) != gid) {
    log::warning("{} is ignored: only root can join {}", group_place(settings), settings.group);
  }
  return {uid, gid, gid, gid, "the user who started the server"};
}

void replace_root(ApplicationUser& user) {
  user.uid = kOverflowId;
  for (const char* name : {"nobody", "www-data"}) {
    if (const uid_t uid = find_user(name).value_or(0); uid != 0) user.uid = uid;
  }
  user.gid = own_group_of(user.uid).value_or(kOverflowId);
  user.origin = "because root owns the document root; --user names another";
  user.replaces_root = true;
}

Result<ApplicationUser> find_owner(const std::string& root_path, bool allows_root,
                                   const Identity* serving) {
  const Result<RootOwner> root = examine_root(root_path);
  if (!root) return fail(root.error());

  // A link must not bring the instances into a group of its maker's choice.
  ApplicationUser owner{.uid = root->uid,
                        .gid = root->gid,
                        .gid_of_root = root->chosen_by ? 0 : root->gid,
                        .origin = "owner of the document root",
                        .chosen_by = root->chosen_by};
  if (owner.uid == 0 && !allows_root) replace_root(owner);
  if (serving == nullptr || serving->uid == 0) return owner;

  if (serving->uid != owner.uid) {
    owner = {
        .uid = serving->uid, .gid_of_root = owner.gid_of_root, .origin = "as before the reload"};
  }
  owner.gid = serving->gid;
  owner.chosen_by.reset();
  return owner;
}

}  // namespace

Result<ApplicationUser> choose_user(const ApplicationSettings& settings, bool allows_root,
                                    const Identity* serving) {
  const Result<Configured> wanted = look_up(settings);
  if (!wanted) return fail(wanted.error());
  if (::geteuid() != 0) return stay_as_started(settings, *wanted);
  if (!allows_root && (wanted->uid == 0U || wanted->gid == 0U)) {
    return fail("{}: refusing to run PHP as root; name another, or add --allow-root-workers",
                wanted->uid == 0U ? user_place(settings) : group_place(settings));
  }

  Result<ApplicationUser> user = find_owner(settings.root, allows_root, serving);
  if (!user) return user;
  if (wanted->uid) {
    *user = {.uid = *wanted->uid,
             .gid = user->gid,
             .gid_of_root = user->gid_of_root,
             .origin = user_place(settings)};
  }
  user->gid = wanted->gid.value_or(default_group(user->uid, wanted->uid.has_value(), user->gid));
  user->isolated_gid = wanted->gid.value_or(own_group_of(user->uid).value_or(user->uid));
  if (wanted->gid) user->origin += ", " + group_place(settings);
  return user;
}

// It names the first directory on the way that is closed.
Result<> check_enters_root(const Identity& user, const std::string& real_root) {
  const FileAccessAs access{user};
  std::filesystem::path reached;
  for (const std::filesystem::path& step : std::filesystem::path{real_root}) {
    reached /= step;
    if (struct stat ignored{}; ::stat((reached / ".").c_str(), &ignored) == 0) continue;
    const int error = errno;
    return fail(
        "root owns {0}, so PHP is to run as {1}, but cannot enter {2}: {3}; move the site to where "
        "{1} can read it, such as /srv, or name another --user, or add --allow-root-workers to run "
        "PHP as root",
        real_root, user.user, reached.native(), std::strerror(error));
  }
  return {};
}

}  // namespace velocity
