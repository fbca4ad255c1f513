// The format in which lessons outlast a restart: a line with its version, the application's name
// and a NUL, and then a list of notes (core/protocol/notes.h) that ends with a full stop.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/base/result.h"
#include "core/base/units.h"

namespace velocity {

// More than the longest lessons that a Learner can hold.
inline constexpr std::size_t kStoredLessonsBytesMax = 8 * kMiB;

struct Lessons {
  std::vector<std::string> classes;
  std::vector<std::string> patterns;

  bool operator==(const Lessons&) const = default;
};

// The same for all releases of a site, whether `root` is a link or lies in "releases/NAME".
std::string name_application(std::string_view root, std::string_view warmup);

std::string encode_lessons(std::string_view application, const Lessons& lessons);
// An error completes a sentence about the file.
Result<Lessons> decode_lessons(std::string_view application, std::string_view bytes);

}  // namespace velocity
