// A site's own files in place of the server's plain error pages.
#pragma once

#include <map>
#include <memory>

#include "instances/server/exchange/answers.h"
#include "instances/server/site/site_files.h"

namespace velocity {

class FileErrorPages final : public ErrorPages {
 public:
  // From a status to a path of the site. A request can outlast `files`, and then gets no page.
  FileErrorPages(std::map<int, std::string> paths, std::weak_ptr<SiteFiles> files)
      : paths_{std::move(paths)}, files_{std::move(files)} {}

  bool answer(Exchange& exchange, int status, std::span<const Field> fields) const override;

 private:
  std::map<int, std::string> paths_;
  std::weak_ptr<SiteFiles> files_;
};

// Sends that file with that status, for any method. It never sends PHP source. False, with a line
// in the log, if there is no such file to send.
bool send_error_page(Exchange& exchange, SiteFiles& files, std::string_view path, int status,
                     std::span<const Field> fields);

}  // namespace velocity
