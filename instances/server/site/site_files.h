// The files of one site: its root, with the directory of each alias laid over it. Routing sees them
// as one tree, so the same names are hidden and refused in all of it.
#pragma once

#include <list>

#include "instances/server/site/file_cache.h"

namespace velocity {

class SiteFiles final : public FileLookup {
 public:
  // Where a path of the site lies.
  struct Place {
    FileCache& files;
    const std::string& directory;  // The root or an alias's, as a real path.
    std::string_view path;         // Below that. Empty for an alias's directory itself.
    const Rule* alias = nullptr;
  };

  // What the sites of a release share. All of it must outlive them.
  struct Shared {
    const ReleasePaths& paths;
    FileCache& root;
    const FileSource& source;
    FileCache::Budget& budget;
    Compression* compression = nullptr;
  };

  SiteFiles(const SiteSettings& site, const Shared& shared);

  Place locate(std::string_view path);

  // These are as in a FileCache.
  FileKind kind_of(std::string_view path) override;
  const StaticFile& file_for(std::string_view path, const RequestHead& request);
  void log_complaint(Exchange& asker);

 private:
  struct Mount {
    Mount(const Rule& alias_rule, const std::string& real_path, const Shared& shared)
        : rule{alias_rule},
          prefix{alias_rule.alias->prefix},  // NOLINT(bugprone-unchecked-optional-access)
          directory{real_path},
          files{real_path, shared.source, shared.budget, shared.compression} {}

    const Rule& rule;
    const std::string& prefix;
    const std::string& directory;
    FileCache files;
  };

  const std::string& root_;
  FileCache& root_files_;
  std::list<Mount> mounts_;  // Of two that match, the longer comes first.
};

}  // namespace velocity
