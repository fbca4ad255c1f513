// An application's root as an instance would see it. While this lives, the process has only an
// instance's rights to files, since root could read more.
#pragma once

#include "instances/server/site/file_cache.h"
#include "instances/shared/config/edge_config.h"

namespace velocity::trial {

class InstanceFiles {
 public:
  // `paths` must outlive it.
  InstanceFiles(const EdgeConfig& config, const ReleasePaths& paths);

  FileLookup& lookup() { return files_; }

 private:
  Time now_ = Clock::now();
  Directories directories_;
  MediaTypes media_types_;
  FileCache::Budget budget_;
  FileCache files_;
  FileAccessAs access_;
};

}  // namespace velocity::trial
