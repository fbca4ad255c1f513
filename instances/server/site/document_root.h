// Opens files below a site's root, and nowhere else that links.h does not allow.
// A path is opened with O_PATH, which reads nothing and wakes no device. The kernel then says
// where that descriptor really is, and the same descriptor is reopened for reading, so swapping
// a link between the check and the read gains nothing.
#pragma once

#include <string>
#include <string_view>

#include "core/base/log.h"
#include "core/base/result.h"
#include "core/base/units.h"
#include "core/http/media_types.h"
#include "core/routing/router.h"
#include "instances/server/site/directories.h"
#include "instances/server/site/static_file.h"

namespace velocity {

// A larger file is sent from its descriptor.
inline constexpr std::size_t kFileInMemoryBytesMax = 64 * kKiB;

struct FoundFile {
  FileKind kind = FileKind::kMissing;
  StaticFile file;  // A script has no content.
};

// What the root and the protected directories of a release share. All of it must outlive them.
struct FileSource {
  const Directories& directories;
  const SymlinkPolicy& follow_symlinks;
  const MediaTypes& media_types;
  const Time& now;  // The loop's clock.
};

class DocumentRoot {
 public:
  DocumentRoot(const std::string& root, const FileSource& source) : root_{root}, source_{source} {}
  // `velocity check` asks without a request.
  ~DocumentRoot() {
    if (has_complaint()) log_complaint({});
  }

  // A path that it cannot serve leaves a complaint, to be logged with the request that asked.
  FoundFile open(std::string_view path);
  void log_complaint(std::string_view request_id);
  [[nodiscard]] bool has_complaint() const { return !complaint_.empty(); }

  // For a file that nobody asked for by name. What it cannot serve is empty, with no complaint.
  StaticFile open_if_allowed(std::string_view path);

 private:
  Result<FoundFile> open_confined(std::string_view path);

  const std::string& root_;
  FileSource source_;
  std::string full_path_;
  // Visitors can cause both kinds of line, so each is logged at most once a second.
  log::Throttle refusal_lines_;
  log::Throttle failure_lines_;
  std::string complaint_;
  log::Level complaint_level_ = log::Level::kWarning;
};

}  // namespace velocity
