#include "core/protocol/notes.h"

#include <fmt/core.h>

#include "core/base/text.h"

namespace velocity {

// "c 120 3 Foo": the kind, the cost, the text's length and the text.
std::string encode_note(const Note& note) {
  std::string bytes = fmt::format("{} {} {} {}", static_cast<char>(note.kind), note.cost.count(),
                                  note.text.size(), note.text);
  if (bytes.size() > kNotesBytesMax || bytes.find('\0') != std::string::npos) bytes.clear();
  return bytes;
}

std::optional<Note> take_note(std::string_view& list) {
  const std::string_view kind = take_until(list, ' ');
  const auto cost = parse_number<std::uint32_t>(take_until(list, ' '));
  const auto bytes = parse_number<std::size_t>(take_until(list, ' '));
  if ((kind != "c" && kind != "p" && kind != "f") || !cost || !bytes || *bytes > list.size()) {
    return std::nullopt;
  }
  const Note note{Note::Kind{kind[0]}, std::chrono::microseconds{*cost}, list.substr(0, *bytes)};
  list.remove_prefix(*bytes);
  return note;
}

}  // namespace velocity
