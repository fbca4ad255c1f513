#include "instances/supervisor/edge/installed_releases.h"

#include "core/system/files.h"
#include "instances/shared/config/encoding.h"
#include "instances/supervisor/application/release_paths.h"

namespace velocity {

InstalledReleases::~InstalledReleases() {
  for (const auto& [id, release] : releases_) release->remove_pool(instance_);
}

Result<> InstalledReleases::install(std::uint32_t application,
                                    const std::shared_ptr<Release>& release,
                                    control::Install::Start start) {
  if (has(*release)) return {};
  auto file = make_memory_file(encode_config(release->plan().release));
  if (!file) return fail("cannot pass a release to an instance: {}", file.error().message);

  releases_.emplace(release->id(), release);
  instance_.send(control::Install{application, release->id(), start}, {std::move(*file)});
  send_directories(*release);
  return {};
}

void InstalledReleases::send_directories(const Release& release) {
  if (!isolates_) return;
  const ReleasePaths& paths = release.plan().release.paths;
  for (std::uint32_t index = 0; const ServedDirectory& directory : paths.directories) {
    instance_.send(control::Directory{release.id(), index++},
                   {open_directory(directory, paths.reader)});
  }
}

void InstalledReleases::hear(const control::Message& message) {
  const auto found = releases_.find(control::release_of(message));
  if (found == releases_.end()) return;
  Release& release = *found->second;

  if (std::holds_alternative<control::Wake>(message)) {
    release.add_pool(instance_);
  } else if (const auto* sleep = std::get_if<control::Sleep>(&message)) {
    release.remove_pool(instance_, sleep->was_idle != 0);
  } else if (std::holds_alternative<control::Uninstalled>(message)) {
    release.remove_pool(instance_);
    releases_.erase(found);
  } else if (std::holds_alternative<control::OpenDirectories>(message)) {
    send_directories(release);
  } else if (const auto* kill = std::get_if<control::Kill>(&message)) {
    children_.kill_orphan(kill->pid, release.plan().identity().uid);
  } else if (const auto* figures = std::get_if<control::Draining>(&message)) {
    release.hear(instance_, *figures);
  } else if (const auto* renew = std::get_if<control::Renew>(&message)) {
    release.hear(*renew);
  } else if (const auto* notes = std::get_if<control::Notes>(&message)) {
    release.hear(*notes);
  }
}

}  // namespace velocity
