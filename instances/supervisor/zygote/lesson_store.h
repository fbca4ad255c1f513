// Keeps one application's lessons in a file of the cache directory. They are only a help, so every
// failure is logged and none is passed on.
#pragma once

#include "core/generations/stored_lessons.h"
#include "instances/supervisor/files/guarded_path.h"

namespace velocity {

class LessonStore {
 public:
  // `application` is from name_application().
  explicit LessonStore(std::string application);

  // Empty when there are none to be had.
  Lessons load();
  // Replaces the file in one step, unless it holds these already.
  void save(const Lessons& lessons);

 private:
  [[nodiscard]] Result<PinnedFile> open_directory(IfMissing if_missing) const;
  [[nodiscard]] Result<Lessons> read() const;
  [[nodiscard]] Result<> write(const Lessons& lessons) const;

  std::string application_;
  std::filesystem::path path_;
  Lessons stored_;
  bool has_failed_ = false;
};

}  // namespace velocity
