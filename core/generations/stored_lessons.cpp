#include "core/generations/stored_lessons.h"

#include <filesystem>

#include "core/base/text.h"
#include "core/protocol/notes.h"

namespace velocity {
namespace {

constexpr std::string_view kLessonsMagic = "velocity-lessons";
constexpr unsigned kLessonsVersion = 1;
constexpr std::string_view kLessonsEnd = ".";

}  // namespace

std::string name_application(std::string_view root, std::string_view warmup) {
  std::string name;
  for (const std::string_view path : {root, warmup}) {
    std::filesystem::path shared;
    for (const auto& part : std::filesystem::path{path}.lexically_normal()) {
      if (!part.empty()) shared /= shared.filename() == "releases" ? "*" : part;
    }
    name += shared.native() + '\n';
  }
  return name;
}

std::string encode_lessons(std::string_view application, const Lessons& lessons) {
  std::string bytes = fmt::format("{} {}\n{}{}", kLessonsMagic, kLessonsVersion, application, '\0');
  for (const std::string& name : lessons.classes) {
    bytes += encode_note({Note::Kind::kClass, {}, name});
  }
  for (const std::string& pattern : lessons.patterns) {
    bytes += encode_note({Note::Kind::kPattern, {}, pattern});
  }
  return bytes += kLessonsEnd;
}

Result<Lessons> decode_lessons(std::string_view application, std::string_view bytes) {
  if (take_until(bytes, ' ') != kLessonsMagic) return fail("it is damaged");
  const auto version = parse_number<unsigned>(take_until(bytes, '\n'));
  if (!version) return fail("it is damaged");
  if (*version != kLessonsVersion) {
    return fail("it has format {}, and this Velocity reads format {}", *version, kLessonsVersion);
  }
  if (take_until(bytes, '\0') != application) return fail("it is not this application's");

  Lessons lessons;
  while (bytes != kLessonsEnd) {
    const auto note = take_note(bytes);
    if (!note || note->kind == Note::Kind::kFile) return fail("it is damaged");
    (note->kind == Note::Kind::kClass ? lessons.classes : lessons.patterns)
        .emplace_back(note->text);
  }
  return lessons;
}

}  // namespace velocity
