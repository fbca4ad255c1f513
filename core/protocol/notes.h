// What a worker on a warmed state reports of the work that its request still had to do. A list of
// notes is text without NULs, so that it can travel inside a control message.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace velocity {

// Of a list in one message. A note that does not fit is left out.
inline constexpr std::size_t kNotesBytesMax = 4000;

struct Note {
  enum class Kind : char { kClass = 'c', kPattern = 'p', kFile = 'f' };

  Kind kind;
  std::chrono::microseconds cost;
  std::string_view text;  // An autoloaded class, a regular expression or an included file.
};

// Empty for a note that no list can hold.
std::string encode_note(const Note& note);
// Removes the first. Nothing at the list's end, or where it is malformed.
std::optional<Note> take_note(std::string_view& list);

}  // namespace velocity
