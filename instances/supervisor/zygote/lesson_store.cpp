#include "instances/supervisor/zygote/lesson_store.h"

#include <fcntl.h>
#include <zlib.h>

#include <algorithm>
#include <map>

#include "core/base/log.h"
#include "core/system/files.h"

namespace velocity {
namespace {

constexpr std::size_t kLessonFilesMax = 256;

// systemd's, else the usual one for this user. Relative only when there is none.
std::filesystem::path cache_directory() {
  const auto variable = [](const char* name) {
    const char* value = std::getenv(name);
    return std::string{value != nullptr && *value == '/' ? value : ""};
  };
  if (const std::string given = variable("CACHE_DIRECTORY"); !given.empty()) {
    return given.substr(0, given.find(':'));
  }
  if (::geteuid() == 0) return "/var/cache/velocity";
  if (const std::string base = variable("XDG_CACHE_HOME"); !base.empty()) return base + "/velocity";
  return std::filesystem::path{variable("HOME")} / ".cache/velocity";
}

std::string lesson_file_name(std::string_view application) {
  const auto* bytes = reinterpret_cast<const Bytef*>(application.data());
  return fmt::format("{:08x}", ::crc32_z(0, bytes, application.size()));
}

// Nothing else removes the files of applications that have gone.
void remove_oldest_lessons(const std::filesystem::path& directory) {
  namespace fs = std::filesystem;
  std::error_code error;
  std::multimap<fs::file_time_type, fs::path> files;
  for (fs::directory_iterator entry{directory, error}, end; entry != end; entry.increment(error)) {
    files.emplace(entry->last_write_time(error), entry->path());
  }
  for (; files.size() > kLessonFilesMax; files.erase(files.begin())) {
    fs::remove(files.begin()->second, error);
  }
}

}  // namespace

LessonStore::LessonStore(std::string application)
    : application_{std::move(application)},
      path_{cache_directory() / "lessons" / lesson_file_name(application_)} {}

Lessons LessonStore::load() {
  auto lessons = read();
  if (lessons) {
    stored_ = std::move(*lessons);
    log::info("loading classes: {}, patterns: {}, learned earlier and kept in {}",
              stored_.classes.size(), stored_.patterns.size(), path_.native());
  } else if (lessons.error().code != ENOENT && lessons.error().code != EACCES) {
    log::warning("ignoring the lessons in {}: {}", path_.native(), lessons.error().message);
  }
  return stored_;
}

void LessonStore::save(const Lessons& lessons) {
  if (lessons == stored_) return;
  if (const auto written = write(lessons)) {
    stored_ = lessons;
  } else if (!std::exchange(has_failed_, true)) {
    log::info("lessons will not outlast a restart, since {} cannot be written: {}", path_.native(),
              written.error().message);
  }
}

// The warm-up loads what the file names, so nobody else may be able to write there.
Result<PinnedFile> LessonStore::open_directory(IfMissing if_missing) const {
  if (path_.is_relative()) return fail(Error{"HOME is not set", ENOENT});
  auto directory = open_guarded_directory(path_.parent_path(), if_missing);
  if (directory && (directory->status.st_uid != ::geteuid() ||
                    (directory->status.st_mode & (S_IWGRP | S_IWOTH)) != 0)) {
    return fail("other users can write to its directory");
  }
  return directory;
}

Result<Lessons> LessonStore::read() const {
  const auto file = open_directory(IfMissing::kFail).and_then([&](const PinnedFile& directory) {
    return PinnedFile::open(directory.fd.borrow(), path_.filename());
  });
  if (!file) return fail(file.error());
  if (!S_ISREG(file->status.st_mode)) return fail("it is not a regular file");
  if (std::cmp_greater(file->status.st_size, kStoredLessonsBytesMax)) {
    return fail("it is larger than {} MB", kStoredLessonsBytesMax / kMiB);
  }
  return read_file(file->path()).and_then(std::bind_front(decode_lessons, application_));
}

// It is not synced: a file that a crash has cut short counts as damaged.
Result<> LessonStore::write(const Lessons& lessons) const {
  const auto directory = open_directory(IfMissing::kCreate);
  if (!directory) return fail(directory.error());
  const std::string path = directory->path() / path_.filename();
  std::string draft = path + ".XXXXXX";
  const Fd file{::mkostemp(draft.data(), O_CLOEXEC)};
  if (!file) return fail_errno("cannot create a file");
  Result<> written = write_all(file.borrow(), encode_lessons(application_, lessons));
  if (written && ::rename(draft.c_str(), path.c_str()) != 0) {
    written = fail_errno("cannot replace it");
  }
  if (!written) ::unlink(draft.c_str());
  remove_oldest_lessons(directory->path());
  return written;
}

}  // namespace velocity
