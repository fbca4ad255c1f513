#include "instances/server/mercure/event_text.h"

#include "core/base/text.h"

namespace velocity::mercure {

std::string format_event(const push::Message& update) {
  std::string text;
  text.reserve(update.data.size() + update.id.size() + 16);
  if (!update.event.empty()) text.append("event: ").append(update.event).push_back('\n');
  if (update.retry_ms) text += fmt::format("retry: {}\n", *update.retry_ms);
  text.append("id: ").append(update.id).push_back('\n');
  for (std::string_view rest = update.data;;) {
    const std::size_t bytes_left = rest.size();
    const std::string_view line = take_line(rest);
    text.append("data: ").append(line).push_back('\n');
    if (line.size() == bytes_left) break;
  }
  text += '\n';
  return text;
}

std::string format_farewell(std::string_view id, unsigned retry_ms) {
  // By the standard, an empty line on a stream that has had no id makes the client forget its own.
  if (id.empty()) return fmt::format("retry: {}\n", retry_ms);
  return fmt::format("retry: {}\nid: {}\n\n", retry_ms, id);
}

}  // namespace velocity::mercure
