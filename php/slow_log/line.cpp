#include "php/slow_log/line.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <chrono>

#include "core/base/json_text.h"
#include "core/base/log.h"

namespace velocity {

void LogLine::add_text(std::string_view text) {
  if (log::uses_json()) {
    return escape_for_json(text, [this](std::string_view piece) {
      // Half an escape would spoil the line. Blanks make it count as full instead.
      piece.size() <= room() ? add("{}", piece) : add("{:{}}", "", room());
    });
  }
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (c == '\n') {
      add("\\n");
    } else if (byte < 0x20 || byte == 0x7f) {
      add("\\x{:02x}", byte);
    } else {
      add("{}", c);
    }
  }
}

// By arithmetic, since gmtime() takes a lock.
void LogLine::add_prefix() {
  namespace chrono = std::chrono;
  const auto now = chrono::floor<chrono::milliseconds>(chrono::system_clock::now());
  const auto midnight = chrono::floor<chrono::days>(now);
  const chrono::year_month_day date{midnight};
  const chrono::hh_mm_ss time{now - midnight};
  if (log::uses_json()) add("{}", R"({"time":")");
  add("{}-{:02}-{:02}T{:02}:{:02}:{:02}.{:03}Z", int{date.year()}, unsigned{date.month()},
      unsigned{date.day()}, time.hours().count(), time.minutes().count(), time.seconds().count(),
      time.subseconds().count());
  add("{}", log::uses_json() ? R"(","level":"warning",)" : " [warning] ");
  if (const std::string_view application = log::named_application(); !application.empty()) {
    add("{}", log::uses_json() ? R"("application":")" : "[");
    add_text(application);
    add("{}", log::uses_json() ? R"(",)" : "] ");
  }
  if (log::uses_json()) add("{}", R"("message":")");
}

void LogLine::write() {
  const std::string_view end = log::uses_json() ? kJsonEnd : "\n";
  end.copy(bytes_.data() + size_, end.size());
  ::syscall(SYS_write, STDERR_FILENO, bytes_.data(), size_ + end.size());
}

}  // namespace velocity
