#include "php/warmup/file_watch.h"

#include <sys/mman.h>
#include <sys/stat.h>

#include <atomic>
#include <filesystem>
#include <map>
#include <set>

#include "php/sapi/intercept.h"

namespace velocity::file_watch {
namespace {

constexpr std::size_t kFilesMax = 65536;
constexpr std::size_t kChangesPerLookMax = 16;

// All zero for a file that is missing. The time of the last change of status is left out, since a
// new hard link or owner changes nothing that PHP reads.
struct Stamp {
  dev_t device = 0;
  ino_t inode = 0;
  off_t bytes = 0;
  time_t seconds = 0;
  long nanoseconds = 0;

  bool operator==(const Stamp&) const = default;
};

Stamp stamp_of(const char* path) {
  struct stat status {};
  if (::stat(path, &status) != 0 || !S_ISREG(status.st_mode)) return {};
  return {status.st_dev, status.st_ino, status.st_size, status.st_mtim.tv_sec,
          status.st_mtim.tv_nsec};
}

struct Marks {
  std::atomic<bool> written;
  std::atomic<bool> invalidated;
};

struct WatchedFile {
  std::string path;
  Stamp stamp;
  Marks* marks;
  bool is_written_by_warmup = false;
};

// Once recording has ended, only the zygote's stamps change, and workers do not read those.
struct Watch {
  bool is_recording = false;
  std::map<std::string, Stamp> read;
  std::set<std::string> written;
  std::multimap<std::string, WatchedFile, std::less<>> files;  // By the last part of the path.
  const php_stream_wrapper_ops* plain = nullptr;
  php_stream_wrapper_ops observed{};
} watch;

std::string_view last_part(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string absolute_path(const char* path) {
  std::error_code ignored;
  return std::filesystem::absolute(path, ignored);
}

// The name is compared first, so that writing any other file costs no system call.
template <class Visit>
void for_each_watched(const char* path, Visit visit) {
  const auto [first, last] = watch.files.equal_range(last_part(path));
  for (auto entry = first; entry != last; ++entry) {
    WatchedFile& file = entry->second;
    if (file.path == path || stamp_of(file.path.c_str()) == stamp_of(path)) visit(file);
  }
}

// Before the file is read, so that no change can slip in between.
void note_read(const char* path) {
  if (!watch.is_recording || watch.read.size() >= kFilesMax) return;
  const std::string absolute = absolute_path(path);
  if (absolute.starts_with("/proc/") || absolute.starts_with("/sys/")) return;
  watch.read.try_emplace(absolute, stamp_of(path));
}

void note_write(const char* path) {
  if (!watch.is_recording) {
    for_each_watched(path, [](const WatchedFile& file) { file.marks->written = true; });
  } else if (watch.written.size() < kFilesMax) {
    watch.written.insert(absolute_path(path));
  }
}

php_stream* open_observed(php_stream_wrapper* wrapper, const char* path, const char* mode,
                          int options, zend_string** opened_path,
                          php_stream_context* context STREAMS_DC) {
  if (mode[0] == 'r' && std::strchr(mode, '+') == nullptr) {
    note_read(path);
  } else {
    note_write(path);
  }
  return watch.plain->stream_opener(wrapper, path, mode, options, opened_path,
                                    context STREAMS_REL_CC);
}

int rename_observed(php_stream_wrapper* wrapper, const char* from, const char* to, int options,
                    php_stream_context* context) {
  note_write(from);
  note_write(to);
  return watch.plain->rename(wrapper, from, to, options, context);
}

int unlink_observed(php_stream_wrapper* wrapper, const char* path, int options,
                    php_stream_context* context) {
  note_write(path);
  return watch.plain->unlink(wrapper, path, options, context);
}

void invalidate_observed(INTERNAL_FUNCTION_PARAMETERS) {
  call_intercepted(INTERNAL_FUNCTION_PARAM_PASSTHRU);
  const zval* path = argument(execute_data, 1);
  if (path == nullptr || Z_TYPE_P(path) != IS_STRING) return;
  for_each_watched(Z_STRVAL_P(path),
                   [](const WatchedFile& file) { file.marks->invalidated = true; });
}

}  // namespace

void begin_recording() {
  watch.is_recording = true;
  watch.plain = std::exchange(php_plain_files_wrapper.wops, &watch.observed);
  watch.observed = *watch.plain;
  watch.observed.stream_opener = open_observed;
  watch.observed.rename = rename_observed;
  watch.observed.unlink = unlink_observed;
  intercept("opcache_invalidate", invalidate_observed);
}

Result<> end_recording() {
  // OPcache's file cache serves a script without opening it.
  zend_string* included = nullptr;
  ZEND_HASH_MAP_FOREACH_STR_KEY(&EG(included_files), included) {
    if (view_of(included).starts_with('/')) note_read(ZSTR_VAL(included));
  }
  ZEND_HASH_FOREACH_END();
  watch.is_recording = false;

  void* shared = ::mmap(nullptr, (watch.read.size() + 1) * sizeof(Marks), PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared == MAP_FAILED) return fail_errno("cannot watch the warm-up's files");
  auto* marks = static_cast<Marks*>(shared);
  for (const auto& [path, stamp] : std::exchange(watch.read, {})) {
    watch.files.emplace(last_part(path), WatchedFile{path, stamp, marks++});
  }
  for (const std::string& path : std::exchange(watch.written, {})) {
    for_each_watched(path.c_str(), [](WatchedFile& file) {
      file.stamp = stamp_of(file.path.c_str());
      file.is_written_by_warmup = true;
    });
  }
  return {};
}

std::vector<control::Outdated> find_changes(Scope scope) {
  using Kind = control::Outdated::Kind;
  std::vector<control::Outdated> changes;
  for (auto& [name, file] : watch.files) {
    if (scope == Scope::kInvalidated && !file.marks->invalidated) continue;
    const bool is_invalidated = file.marks->invalidated.exchange(false);
    const Stamp stamp = stamp_of(file.path.c_str());
    if (stamp == file.stamp) continue;
    file.stamp = stamp;
    // A request that invalidates what it wrote says that it is code.
    const bool is_own =
        (file.marks->written.exchange(false) || file.is_written_by_warmup) && !is_invalidated;
    changes.push_back({is_own ? Kind::kRewrite : Kind::kChange,
                       control::Text<1024>{file.path + (is_own ? " was rewritten" : " changed")},
                       control::Text<1024>{file.path}});
    if (changes.size() == kChangesPerLookMax) break;
  }
  return changes;
}

}  // namespace velocity::file_watch
