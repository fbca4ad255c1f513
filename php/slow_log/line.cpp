#include "php/slow_log/line.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <chrono>

namespace velocity {

void LogLine::add_text(std::string_view text) {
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
void LogLine::add_time_and_level() {
  namespace chrono = std::chrono;
  const auto now = chrono::floor<chrono::milliseconds>(chrono::system_clock::now());
  const auto midnight = chrono::floor<chrono::days>(now);
  const chrono::year_month_day date{midnight};
  const chrono::hh_mm_ss time{now - midnight};
  add("{}-{:02}-{:02}T{:02}:{:02}:{:02}.{:03}Z [warning] ", int{date.year()},
      unsigned{date.month()}, unsigned{date.day()}, time.hours().count(), time.minutes().count(),
      time.seconds().count(), time.subseconds().count());
}

void LogLine::write() {
  bytes_[size_] = '\n';
  ::syscall(SYS_write, STDERR_FILENO, bytes_.data(), size_ + 1);
}

}  // namespace velocity
