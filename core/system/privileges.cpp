#include "core/system/privileges.h"

#include <grp.h>
#include <linux/capability.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <csignal>

namespace velocity {
namespace {

Result<> clear_capabilities() {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> none{};
  if (::syscall(SYS_capset, &header, none.data()) != 0) {
    return fail_errno("cannot drop capabilities");
  }
  return {};
}

}  // namespace

Result<> become(const Identity& identity) {
  // Not root, but perhaps given capabilities to bind a low port, which PHP must not inherit.
  if (::geteuid() != 0) return clear_capabilities();

  if (::setgroups(identity.groups.size(), identity.groups.data()) != 0 ||
      ::setresgid(identity.gid, identity.gid, identity.gid) != 0 ||
      ::setresuid(identity.uid, identity.uid, identity.uid) != 0) {
    return fail_errno("cannot become {}:{}", identity.user, identity.group);
  }
  if (identity.uid == 0) return {};
  if (::setuid(0) == 0 || (identity.gid != 0 && ::setgid(0) == 0)) {
    return fail("root could be regained after becoming {}:{}", identity.user, identity.group);
  }
  return {};
}

FileAccessAs::FileAccessAs(const Identity& identity) {
  if (::geteuid() != 0) return;
  own_groups_.resize(::getgroups(0, nullptr));
  own_groups_.resize(::getgroups(static_cast<int>(own_groups_.size()), own_groups_.data()));
  is_in_force_ = ::setgroups(identity.groups.size(), identity.groups.data()) == 0;

  // These two report no failure, only the earlier id.
  ::setfsgid(identity.gid);
  ::setfsuid(identity.uid);
  is_in_force_ &= static_cast<gid_t>(::setfsgid(identity.gid)) == identity.gid &&
                  static_cast<uid_t>(::setfsuid(identity.uid)) == identity.uid;
}

FileAccessAs::~FileAccessAs() {
  if (::geteuid() != 0) return;
  ::setfsuid(0);
  ::setfsgid(::getegid());
  ::setgroups(own_groups_.size(), own_groups_.data());
}

Result<> renounce_capabilities() {
  if (::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 || ::prctl(PR_SET_DUMPABLE, 0) != 0) {
    return fail_errno("cannot restrict this process");
  }
  return clear_capabilities();
}

Result<> die_with_parent(pid_t parent) {
  if (::prctl(PR_SET_PDEATHSIG, SIGKILL) != 0) return fail_errno("cannot watch the supervisor");
  if (::getppid() != parent) return fail("the supervisor has gone");
  return {};
}

}  // namespace velocity
