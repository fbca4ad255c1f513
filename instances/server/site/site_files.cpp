#include "instances/server/site/site_files.h"

namespace velocity {

SiteFiles::SiteFiles(const SiteSettings& site, const Shared& shared)
    : root_{shared.paths.root}, root_files_{shared.root} {
  for (const auto& rule : site.rules) {
    if (!rule->alias) continue;
    // An application whose deploy has failed keeps a release from before the rule.
    const auto real = shared.paths.aliases.find(rule->alias->directory);
    if (real != shared.paths.aliases.end()) mounts_.emplace_back(*rule, real->second, shared);
  }
  mounts_.sort([](const Mount& a, const Mount& b) { return a.prefix.size() > b.prefix.size(); });
}

SiteFiles::Place SiteFiles::locate(std::string_view path) {
  for (Mount& mount : mounts_) {
    if (!path.starts_with(mount.prefix)) continue;
    const std::string_view below = path.substr(mount.prefix.size());
    if (below.empty() || below.starts_with('/'))
      return {mount.files, mount.directory, below, &mount.rule};
  }
  return {root_files_, root_, path};
}

FileKind SiteFiles::kind_of(std::string_view path) {
  const Place place = locate(path);
  return place.files.kind_of(place.path);
}

const StaticFile& SiteFiles::file_for(std::string_view path, const RequestHead& request) {
  const Place place = locate(path);
  return place.files.file_for(place.path, request);
}

void SiteFiles::log_complaint(Exchange& asker) {
  root_files_.log_complaint(asker);
  for (Mount& mount : mounts_) mount.files.log_complaint(asker);
}

}  // namespace velocity
