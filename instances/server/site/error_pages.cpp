#include "instances/server/site/error_pages.h"

#include <vector>

#include "core/base/log.h"
#include "core/routing/names.h"

namespace velocity {

bool FileErrorPages::answer(Exchange& exchange, int status, std::span<const Field> fields) const {
  const auto page = paths_.find(status);
  const std::shared_ptr<SiteFiles> files = files_.lock();
  return page != paths_.end() && files &&
         send_error_page(exchange, *files, page->second, status, fields);
}

bool send_error_page(Exchange& exchange, SiteFiles& files, std::string_view path, int status,
                     std::span<const Field> fields) {
  const SiteFiles::Place place = files.locate(path);
  if (is_php_source_name(path) || place.files.kind_of(place.path) != FileKind::kFile) {
    place.files.log_complaint(exchange);
    static log::ApplicationThrottles throttle;
    if (throttle.allows(Clock::now())) {
      log::warning("the page for {}, {}{}, is no file that may be sent{}", status, place.directory,
                   place.path, request_tag(exchange.id()));
    }
    return false;
  }

  // Without validators, which would be those of another resource than the one asked for.
  const StaticFile& file = place.files.file(place.path);
  std::vector<Field> all{{"Content-Type", file.media_type}};
  all.insert(all.end(), fields.begin(), fields.end());
  exchange.start({.status = status, .fields = all, .content_length = file.size});
  if (file.size > 0) exchange.write(file.content, 0, file.size);
  exchange.finish();
  return true;
}

}  // namespace velocity
