// What was found below the root in the last half second, for the instance's one thread.
// An older entry is read again rather than compared, since times and sizes can miss a change.
// So entries leave in the order that they came, and a hit moves nothing. A missing or refused
// path is never remembered.
#pragma once

#include <chrono>
#include <list>
#include <string>
#include <string_view>
#include <unordered_map>

#include "core/base/units.h"
#include "core/routing/router.h"
#include "instances/server/compression/compression.h"
#include "instances/server/site/document_root.h"
#include "instances/shared/config/descriptor_limits.h"

namespace velocity {

class FileCache final : public FileLookup {
 public:
  static constexpr Duration kLifetime = std::chrono::milliseconds{500};
  static constexpr std::size_t kEntriesMax = 4096;
  static constexpr std::size_t kBytesMax = 32 * kMiB;

  // Without `compression`, it only finds files.
  FileCache(const SiteConfig& config, const Time& now, Compression* compression = nullptr)
      : root_{config, now}, now_{now}, compression_{compression} {}

  FileKind kind_of(std::string_view path) override;

  // For the path that kind_of() last found. Valid until the next call of any method.
  [[nodiscard]] const StaticFile& file(std::string_view path) const;
  // The same, with the compressed variants that the request may want.
  const StaticFile& file_for(std::string_view path, const RequestHead& request);

  // Says why kind_of() has just refused a path, if it has.
  void log_complaint(Exchange& asker) {
    if (root_.has_complaint()) root_.log_complaint(asker.id());
  }

  void drop_expired();

 private:
  struct Entry {
    std::string path;
    Time expires_at;
    FoundFile found;
    bool has_codings = false;  // Its siblings and variants have been looked up.

    [[nodiscard]] std::size_t bytes() const;
    [[nodiscard]] unsigned descriptors() const;
  };

  void find_codings(Entry& entry);
  [[nodiscard]] bool is_too_full() const;
  void drop_oldest();

  DocumentRoot root_;
  const Time& now_;
  Compression* compression_;
  std::list<Entry> entries_;  // Oldest first.
  std::unordered_map<std::string_view, Entry*> by_path_;
  std::size_t bytes_ = 0;
  unsigned descriptors_ = 0;
};

}  // namespace velocity
