// The releases that one instance has been told of, and what it asks about them.
#pragma once

#include <map>
#include <memory>

#include "instances/supervisor/application/release.h"

namespace velocity {

class InstalledReleases {
 public:
  // With `isolates`, the instance needs descriptors of a release's directories.
  InstalledReleases(ManagedProcess& instance, Children& children, bool isolates)
      : instance_{instance}, children_{children}, isolates_{isolates} {}
  InstalledReleases(const InstalledReleases&) = delete;
  InstalledReleases& operator=(const InstalledReleases&) = delete;
  ~InstalledReleases();

  [[nodiscard]] bool has(const Release& release) const { return releases_.contains(release.id()); }
  // Does nothing if the instance has it already.
  Result<> install(std::uint32_t application, const std::shared_ptr<Release>& release,
                   control::Install::Start start);

  // It ignores a message of another kind, or about a release that it was never given.
  void hear(const control::Message& message);

 private:
  void send_directories(const Release& release);

  ManagedProcess& instance_;
  Children& children_;
  bool isolates_;
  std::map<std::uint32_t, std::shared_ptr<Release>> releases_;
};

}  // namespace velocity
