// Q.webserver.accel.mappings: directories outside the root, whose files a script can have sent by
// naming them in X-Accel-Redirect.
#pragma once

#include <list>

#include "instances/server/exchange/exchange.h"
#include "instances/server/site/file_cache.h"

namespace velocity {

class ProtectedFiles final : public InternalRedirect {
 public:
  // All must outlive it.
  ProtectedFiles(const std::map<std::string, std::string>& mappings, const FileSource& source,
                 FileCache::Budget& budget, Compression& compression);

  bool answer_for(Exchange& exchange, const ResponseHead& head) override;

 private:
  struct Mapping {
    Mapping(const std::string& url_prefix, const std::string& directory, const FileSource& source,
            FileCache::Budget& budget, Compression& compression)
        : prefix{url_prefix}, files{directory, source, budget, &compression} {}

    const std::string& prefix;  // With both slashes.
    FileCache files;
  };

  Result<const StaticFile*> find(std::string_view target, Exchange& asker);

  const Time& now_;
  std::list<Mapping> mappings_;  // Of two that match, the longer comes first.
  std::string path_;
  log::Throttle failure_lines_;
};

}  // namespace velocity
