#include "instances/server/mercure/cursor.h"

#include <fmt/core.h>

#include "core/base/text.h"

namespace velocity::mercure {
namespace {

constexpr std::string_view kCursorVersion = "#1";

}  // namespace

std::string Cursor::text() const {
  std::string text = fmt::format("{}.{:x}", kCursorVersion, made_at_ms);
  for (const auto& [server, sequence] : marks) text += fmt::format(".{:x}-{:x}", server, sequence);
  return text;
}

std::optional<Cursor> Cursor::parse(std::string_view text) {
  if (text.ends_with('.') || take_until(text, '.') != kCursorVersion) return std::nullopt;
  const auto made_at_ms = parse_number<std::uint64_t>(take_until(text, '.'), 16);
  if (!made_at_ms || text.empty()) return std::nullopt;
  Cursor cursor{*made_at_ms};
  while (!text.empty()) {
    std::string_view mark = take_until(text, '.');
    const auto server = parse_number<std::uint64_t>(take_until(mark, '-'), 16);
    const auto sequence = parse_number<std::uint64_t>(mark, 16);
    if (!server || !sequence || cursor.marks.size() == kMarksMax) return std::nullopt;
    cursor.marks.push_back({*server, *sequence});
  }
  return cursor;
}

bool Cursor::covers(const push::Record& record) const {
  const auto mark = std::ranges::find(marks, record.origin.server, &Mark::server);
  return mark != marks.end() && record.sequence <= mark->sequence;
}

}  // namespace velocity::mercure
