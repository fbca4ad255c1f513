#include "php/warmup/invalidation/file_watch.h"

#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <map>
#include <set>
#include <tuple>

#include "core/base/units.h"
#include "php/request/request.h"
#include "php/warmup/tracing/file_access.h"
#include "php/zend/intercept.h"

extern "C" {
#include <Zend/zend_exceptions.h>
}

namespace velocity::file_watch {
namespace {

constexpr std::size_t kFilesMax = 65536;
constexpr std::size_t kChangesPerLookMax = 16;
// The last generation's workers go on for a while, and cannot mark this one's files. So for that
// long, each request looks at those that were written, made or removed just before.
constexpr std::chrono::seconds kOverlap{30};
constexpr std::size_t kRecentFilesMax = 16;

struct Marks {
  std::atomic<bool> written;
  std::atomic<bool> invalidated;
};

struct WatchedFile {
  std::string path;
  FileAspect aspect;
  FileStamp stamp;
  Marks* marks;
  bool is_script = false;
  bool is_written_by_warmup = false;
};

// Once recording has ended, only the zygote's stamps change, and workers do not read those.
struct Watch {
  bool is_recording = false;
  std::map<std::pair<std::string, FileAspect>, FileStamp> read;
  std::set<std::string> written;
  std::multimap<std::string, WatchedFile, std::less<>> files;  // By the last part of the path.
  std::function<bool(const std::string&, FileAspect)> is_as_expected;
  std::string unexpected;  // The path that it refused.
  bool tracks_staleness = false;
  std::vector<const WatchedFile*> recent;
  Time overlap_ends_at;
  Marks* any = nullptr;  // Says that some file is marked as written.
} watch;

std::string_view last_part(std::string_view path) { return path.substr(path.rfind('/') + 1); }

// A file that is still to be made has no stamp to be known by.
bool is_same_file(const std::string& first, const std::string& second) {
  std::error_code ignored;
  return first == second || std::filesystem::weakly_canonical(first, ignored) ==
                                std::filesystem::weakly_canonical(second, ignored);
}

// The name is compared first, so that writing any other file costs no system call.
template <class Visit>
void for_each_watched(const char* path, Visit visit) {
  const auto [first, last] = watch.files.equal_range(last_part(path));
  for (auto entry = first; entry != last; ++entry) {
    if (is_same_file(entry->second.path, absolute_path(path))) visit(entry->second);
  }
}

void mark_written(const WatchedFile& file) {
  file.marks->written = true;
  watch.any->written = true;
}

// Before the file is read, so that no change can slip in between.
void note_read(const char* path, FileAspect aspect) {
  if (!watch.is_recording || watch.read.size() >= kFilesMax) return;
  const std::string absolute = absolute_path(path);
  if (absolute.starts_with("/proc/") || absolute.starts_with("/sys/")) return;
  if (!watch.read.contains({absolute, aspect})) {
    watch.read[{absolute, aspect}] = stamp_of(absolute, aspect);
  }
  if (watch.is_as_expected && EG(exception) == nullptr && !watch.is_as_expected(absolute, aspect)) {
    watch.unexpected = absolute;
    if (EG(current_execute_data) != nullptr) return zend_throw_unwind_exit();
    EG(exception) = zend_create_unwind_exit();  // It is index.php itself, so nothing runs yet.
  }
}

void mark_all_below(const char* path) {
  const std::string prefix = std::filesystem::path{absolute_path(path) + "/"}.lexically_normal();
  for (const auto& [name, file] : watch.files) {
    if (std::filesystem::path{file.path + "/"}.lexically_normal().native().starts_with(prefix))
      mark_written(file);
  }
}

void note_write(const char* path, FileChange change) {
  if (watch.is_recording) {
    if (watch.written.size() < kFilesMax) watch.written.insert(absolute_path(path));
    return;
  }
  if (change == FileChange::kMove) mark_all_below(path);
  // Writing to a file changes neither its presence nor its directory's listing.
  const auto comes_or_goes = [&] {
    return change != FileChange::kWrite || ::access(path, F_OK) != 0;
  };
  for_each_watched(path, [&](const WatchedFile& file) {
    if (file.aspect == FileAspect::kContent || comes_or_goes()) mark_written(file);
  });
  const std::string directory = std::filesystem::path{path}.parent_path();
  for_each_watched(directory.c_str(), [&](const WatchedFile& file) {
    if (file.aspect == FileAspect::kListing && comes_or_goes()) mark_written(file);
  });
}

void invalidate_observed(INTERNAL_FUNCTION_PARAMETERS) {
  call_intercepted(INTERNAL_FUNCTION_PARAM_PASSTHRU);
  const zval* path = argument(execute_data, 1);
  if (path == nullptr || Z_TYPE_P(path) != IS_STRING) return;
  for_each_watched(Z_STRVAL_P(path),
                   [](const WatchedFile& file) { file.marks->invalidated = true; });
}

bool is_included(const std::string& path) {
  PathBuffer real;
  return VCWD_REALPATH(path.c_str(), real.data()) != nullptr &&
         zend_hash_str_exists(&EG(included_files), real.data(), std::strlen(real.data()));
}

// That a name came or went shows in the time of its directory.
FileStamp stamp_with_time(const WatchedFile& file) {
  if (file.stamp.seconds != 0) return file.stamp;
  const std::filesystem::path path{file.path};
  return stamp_of(file.aspect == FileAspect::kListing ? path : path.parent_path(),
                  FileAspect::kContent);
}

void find_recent_files() {
  watch.overlap_ends_at = Clock::now() + kOverlap;
  const time_t since = std::time(nullptr) - kOverlap.count();
  // Apart, so that the many names of one busy directory cannot crowd out a file.
  std::vector<std::tuple<time_t, long, const WatchedFile*>> contents;
  std::vector<std::tuple<time_t, long, const WatchedFile*>> names;
  for (const auto& [name, file] : watch.files) {
    if (file.is_script) continue;
    const FileStamp stamp = stamp_with_time(file);
    if (stamp.seconds < since) continue;
    (file.stamp.seconds != 0 ? contents : names)
        .emplace_back(stamp.seconds, stamp.nanoseconds, &file);
  }
  for (auto* recent : {&contents, &names}) {
    std::ranges::sort(*recent, std::greater{});
    recent->resize(std::min(recent->size(), kRecentFilesMax));
    for (const auto& [seconds, nanoseconds, file] : *recent) watch.recent.push_back(file);
  }
}

bool has_changed(const WatchedFile* file) {
  return stamp_of(file->path, file->aspect) != file->stamp;
}

const char* describe_change(const WatchedFile& file, const FileStamp& now, bool is_own) {
  if (is_own) return "was rewritten";
  return file.stamp.mode == 0 && now.mode != 0 ? "appeared" : "changed";
}

}  // namespace

void begin_recording() {
  watch.is_recording = true;
  observe_file_access({note_read, note_write});
  intercept("opcache_invalidate", invalidate_observed);
}

Result<> end_recording() {
  // OPcache's file cache serves a script without opening it.
  zend_string* included = nullptr;
  ZEND_HASH_MAP_FOREACH_STR_KEY(&EG(included_files), included) {
    if (view_of(included).starts_with('/')) add(ZSTR_VAL(included));
  }
  ZEND_HASH_FOREACH_END();
  watch.is_recording = false;

  void* shared = ::mmap(nullptr, (watch.read.size() + 1) * sizeof(Marks), PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared == MAP_FAILED) return fail_errno("cannot watch the warm-up's files");
  auto* marks = static_cast<Marks*>(shared);
  watch.any = marks++;
  for (const auto& [subject, stamp] : watch.read) {
    const auto& [path, aspect] = subject;
    if (aspect == FileAspect::kPresence && watch.read.contains({path, FileAspect::kContent})) {
      continue;
    }
    watch.files.emplace(last_part(path),
                        WatchedFile{path, aspect, stamp, marks++,
                                    aspect == FileAspect::kContent && is_included(path)});
  }
  watch.read.clear();
  for (const std::string& path : std::exchange(watch.written, {})) {
    for_each_watched(path.c_str(), [](WatchedFile& file) {
      file.stamp = stamp_of(file.path, file.aspect);
      file.is_written_by_warmup = true;
    });
  }
  find_recent_files();
  if (!watch.unexpected.empty()) for_each_watched(watch.unexpected.c_str(), mark_written);
  return {};
}

void add(const std::string& path) { note_read(path.c_str(), FileAspect::kContent); }

void expect(std::function<bool(const std::string&, FileAspect)> is_as_expected) {
  watch.is_as_expected = std::move(is_as_expected);
}

bool has_met_unexpected() { return !watch.unexpected.empty(); }

void track_staleness() { watch.tracks_staleness = true; }

bool tracks_staleness() { return watch.tracks_staleness; }

bool is_stale() {
  return watch.tracks_staleness &&
         (watch.any->written ||
          (Clock::now() < watch.overlap_ends_at && std::ranges::any_of(watch.recent, has_changed)));
}

std::vector<control::Outdated> find_changes(Scope scope) {
  using Kind = control::Outdated::Kind;
  std::vector<control::Outdated> changes;
  for (auto& [name, file] : watch.files) {
    // A stale state needs a successor, even if the write comes to nothing.
    const bool is_cause_of_staleness = watch.tracks_staleness && file.marks->written;
    if (scope == Scope::kMarked && !file.marks->invalidated && !is_cause_of_staleness) continue;
    const bool is_invalidated = file.marks->invalidated.exchange(false);
    const FileStamp stamp = stamp_of(file.path, file.aspect);
    const bool is_pinned =
        scope == Scope::kAllButScripts && file.is_script && stamp.mode != 0 && !is_invalidated;
    if ((stamp == file.stamp || is_pinned) && !is_cause_of_staleness) continue;
    const bool is_written = file.marks->written.exchange(false);
    // A request that invalidates what it wrote says that it is code.
    const bool is_own = (is_written || file.is_written_by_warmup) && !is_invalidated;
    changes.push_back(
        {is_own ? Kind::kRewrite : Kind::kChange,
         control::Text<1024>{fmt::format("{} {}", file.path, describe_change(file, stamp, is_own))},
         control::Text<1024>{file.path}});
    file.stamp = stamp;
    if (changes.size() == kChangesPerLookMax) break;
  }
  return changes;
}

}  // namespace velocity::file_watch
