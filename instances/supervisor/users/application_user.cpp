#include "instances/supervisor/users/application_user.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include <deque>
#include <filesystem>

#include "core/base/log.h"
#include "core/system/fd.h"

namespace velocity {
namespace {

constexpr std::size_t kLinksToRootMax = 40;  // As in the kernel.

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

struct RootFacts {
  struct stat status {};
  std::vector<uid_t> link_owners;  // Of the links on the way.
};

// Each step is taken from a descriptor, so that no link can be swapped in unseen.
Result<RootFacts> examine_root(const std::filesystem::path& path) {
  RootFacts facts;
  Fd reached;
  for (std::deque<std::filesystem::path> steps{path.begin(), path.end()}; !steps.empty();) {
    const std::filesystem::path step = std::move(steps.front());
    steps.pop_front();
    if (step.empty()) continue;
    Fd next{::openat(reached.borrow(), step.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC)};
    if (!next || ::fstat(next.borrow(), &facts.status) != 0) {
      return fail_errno("cannot use {} as the document root", path.native());
    }
    if (!S_ISLNK(facts.status.st_mode)) {
      reached = std::move(next);
      continue;
    }

    facts.link_owners.push_back(facts.status.st_uid);
    std::array<char, PATH_MAX + 1> text{};
    if (facts.link_owners.size() > kLinksToRootMax ||
        ::readlinkat(next.borrow(), "", text.data(), PATH_MAX) < 0) {
      return fail("cannot use {} as the document root: its links form a loop", path.native());
    }
    const std::filesystem::path target = text.data();
    steps.insert(steps.begin(), target.begin(), target.end());
  }
  return facts;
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
  const Result<RootFacts> facts = examine_root(root_path);
  if (!facts) return fail(facts.error());
  const struct stat& root = facts->status;

  ApplicationUser owner{.uid = root.st_uid,
                        .gid = root.st_gid,
                        .gid_of_root = root.st_gid,
                        .origin = "owner of the document root"};
  for (const uid_t uid : facts->link_owners) {
    if (uid != 0 && uid != root.st_uid && !owner.chosen_by) owner.chosen_by = uid;
  }
  if (owner.uid == 0 && !allows_root) replace_root(owner);
  if (serving == nullptr || serving->uid == 0) return owner;

  if (serving->uid != owner.uid) owner = {.uid = serving->uid, .origin = "as before the reload"};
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
        "{1} can read it, "
        "such as /srv, or name another --user, or add --allow-root-workers to run PHP as root",
        real_root, user.user, reached.native(), std::strerror(error));
  }
  return {};
}

}  // namespace velocity
