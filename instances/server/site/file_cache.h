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

#include "core/base/intrusive_list.h"
#include "core/base/units.h"
#include "core/routing/router.h"
#include "instances/server/compression/compression.h"
#include "instances/server/site/document_root.h"
#include "instances/shared/config/descriptor_limits.h"

namespace velocity {

class FileCache final : public FileLookup {
  struct Entry;

 public:
  static constexpr Duration kLifetime = std::chrono::milliseconds{500};
  static constexpr std::size_t kEntriesMax = 4096;
  static constexpr std::size_t kBytesMax = 32 * kMiB;

  // The limits hold for all caches of an instance together. It must outlive them.
  class Budget {
   public:
    void drop_expired(Time now);

   private:
    friend class FileCache;
    [[nodiscard]] bool is_exceeded() const;

    IntrusiveList<Entry> entries_;  // Oldest first.
    std::size_t count_ = 0;
    std::size_t bytes_ = 0;
    unsigned descriptors_ = 0;
  };

  // Without `compression`, it only finds files.
  FileCache(const std::string& root, const FileSource& source, Budget& budget,
            Compression* compression = nullptr)
      : root_{root, source}, now_{source.now}, budget_{budget}, compression_{compression} {}
  FileCache(const FileCache&) = delete;
  FileCache& operator=(const FileCache&) = delete;
  ~FileCache();

  FileKind kind_of(std::string_view path) override;

  // For the path that kind_of() last found. Valid until the next call of any cache.
  [[nodiscard]] const StaticFile& file(std::string_view path) const;
  // The same, with the compressed variants that the request may want.
  const StaticFile& file_for(std::string_view path, const RequestHead& request);

  // Says why kind_of() has just refused a path, if it has.
  void log_complaint(Exchange& asker) {
    if (root_.has_complaint()) root_.log_complaint(asker.id());
  }

 private:
  struct Entry {
    Entry(FileCache& owner, std::string_view name, Time expiry, FoundFile file)
        : cache{owner}, path{name}, expires_at{expiry}, found{std::move(file)} {}

    FileCache& cache;
    std::string path;
    Time expires_at;
    FoundFile found;
    bool has_codings = false;  // Its siblings and variants have been looked up.
    ListLink<Entry> link{this};

    [[nodiscard]] std::size_t bytes() const;
    [[nodiscard]] unsigned descriptors() const;
  };

  void find_codings(Entry& entry);

  void drop_oldest();

  DocumentRoot root_;
  const Time& now_;
  Budget& budget_;
  Compression* compression_;
  std::list<Entry> entries_;  // Oldest first.
  std::unordered_map<std::string_view, Entry*> by_path_;
};

}  // namespace velocity
