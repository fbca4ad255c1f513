#include "instances/supervisor/jobs/script_output.h"

#include <sys/ioctl.h>

#include <array>

#include "core/base/log.h"

namespace velocity {
namespace {

constexpr std::size_t kPieceBytes = 4 * kKiB;
constexpr std::size_t kLogPrefixBytes = 36;  // The time and the level.

}  // namespace

ScriptOutput::ScriptOutput(uring::Loop& loop, Fd pipe, std::string application, std::string label)
    : loop_{loop},
      application_{std::move(application)},
      label_{std::move(label)},
      pipe_{loop, std::move(pipe)},
      readable_{loop, [this](int, std::string_view) { on_readable(); }},
      resume_{loop, [this] { readable_.watch_readable(pipe_.borrow()); }} {
  readable_.watch_readable(pipe_.borrow());
}

// Not up to the end of the pipe: a process that left the script's group may write for ever.
ScriptOutput::~ScriptOutput() {
  int waiting = 0;
  ::ioctl(pipe_.borrow(), FIONREAD, &waiting);
  for (ssize_t left = waiting, got = 1; left > 0 && got > 0; left -= got) got = read_piece();
  log_line(unfinished_);
}

// One piece a turn leaves time for all else. The supervisor's loop is level-triggered.
void ScriptOutput::on_readable() {
  if (loop_.now() >= second_ends_) {
    second_ends_ = loop_.now() + std::chrono::seconds{1};
    logged_bytes_ = 0;
  }
  if (read_piece() == 0) {
    readable_.forget();
  } else if (logged_bytes_ >= kLogBytesPerSecond) {
    readable_.forget();
    resume_.set(second_ends_);
  }
}

ssize_t ScriptOutput::read_piece() {
  std::array<char, kPieceBytes> piece{};
  const ssize_t got = ::read(pipe_.borrow(), piece.data(), piece.size());
  for (const char c : std::string_view(piece.data(), std::max<ssize_t>(got, 0))) {
    if (c == '\n' || unfinished_.size() == kLineBytesMax) log_line(std::exchange(unfinished_, {}));
    if (c != '\n') unfinished_ += c;
  }
  return got;
}

void ScriptOutput::log_line(std::string_view line) {
  logged_bytes_ += kLogPrefixBytes + application_.size() + label_.size() + line.size();
  if (line.ends_with('\r')) line.remove_suffix(1);
  const log::ApplicationScope scope{application_};
  if (!line.empty()) log::info("{}: {}", label_, line);
}

}  // namespace velocity
