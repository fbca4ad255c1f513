#include "instances/cli/trial/instance_files.h"

#include "instances/supervisor/application/release_paths.h"

namespace velocity::trial {
namespace {

// As the supervisor would send them.
Directories open_directories(const ReleasePaths& paths, bool isolates) {
  Directories directories{paths, isolates};
  for (std::size_t i = 0; isolates && i < paths.directories.size(); ++i) {
    directories.take(i, open_directory(paths.directories[i], paths.reader), Clock::now());
  }
  return directories;
}

}  // namespace

InstanceFiles::InstanceFiles(const EdgeConfig& config, const ReleasePaths& paths)
    : paths_{paths},
      directories_{open_directories(paths, config.isolates)},
      access_{config.identity} {}

}  // namespace velocity::trial
