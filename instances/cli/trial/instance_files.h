// An application's root as an instance would see it. While this lives, the process has only an
// instance's rights to files, since root could read more.
#pragma once

#include "instances/server/site/password_files.h"
#include "instances/server/site/site_files.h"
#include "instances/shared/config/edge_config.h"

namespace velocity::trial {

class InstanceFiles {
 public:
  // `paths` must outlive it.
  InstanceFiles(const EdgeConfig& config, const ReleasePaths& paths);

  FileLookup& lookup() { return files_; }
  // For a site's SiteFiles, which must not outlive this.
  SiteFiles::Shared shared() { return {paths_, files_, source_, budget_}; }
  PasswordFiles& passwords() { return passwords_; }

 private:
  const ReleasePaths& paths_;
  Time now_ = Clock::now();
  Directories directories_;
  MediaTypes media_types_;
  FileSource source_{directories_, paths_.follow_symlinks, media_types_, now_};
  FileCache::Budget budget_;
  FileCache files_{paths_.root, source_, budget_};
  PasswordFiles passwords_{source_};
  FileAccessAs access_;
};

}  // namespace velocity::trial
