#include "instances/server/logs/open_logs.h"

#include <algorithm>

namespace velocity {
namespace {

constexpr Duration kQuietLogLifetime = std::chrono::seconds{5};
constexpr Duration kLogSweepInterval = std::chrono::seconds{1};
// When more files are busy than can be open, this bounds what the supervisor has to do.
constexpr Duration kLogSwapInterval = std::chrono::milliseconds{20};

}  // namespace

OpenLogs::OpenLogs(uring::Loop& loop, const AccessLogTable& table, LogWriter& writer,
                   uring::LoopChannel& supervisor)
    : loop_{loop},
      table_{table},
      writer_{writer},
      supervisor_{supervisor},
      files_(table.files().size()),
      making_room_{loop, [this] { make_room(); }},
      sweeping_{loop, [this] { sweep(); }} {}

void OpenLogs::note_use(std::uint32_t file) {
  files_[file].used_at = loop_.now();
  if (files_[file].state != State::kClosed) return;
  want(file);
  ask_for_wanted();
}

void OpenLogs::want(std::uint32_t file) {
  files_[file].state = State::kWanted;
  wanted_.push_back(file);
}

void OpenLogs::ask_for_wanted() {
  for (; !wanted_.empty() && held_.size() < kOpenAccessLogsMax; wanted_.pop_front()) {
    const std::uint32_t file = wanted_.front();
    if (files_[file].state != State::kWanted) continue;
    files_[file].state = State::kAsked;
    if (!table_.files()[file].is_essential) held_.push_back(file);
    supervisor_.send(control::OpenAccessLog{file});
  }
  if (!wanted_.empty() && making_room_.deadline() == kNever) making_room_.set_in(kLogSwapInterval);
  if (!held_.empty() && sweeping_.deadline() == kNever) sweeping_.set_in(kLogSweepInterval);
}

void OpenLogs::take(const control::AccessLogFile& message, Fd descriptor) {
  File& its = files_.at(message.file);
  if (descriptor) {
    auto opened = std::make_shared<LogFile>(std::move(descriptor));
    its.line_bytes_max = opened->line_bytes_max();
    const bool has_place = its.state == State::kAsked || its.state == State::kOpen;
    if (!has_place && !table_.files()[message.file].is_essential) return;
    its.state = State::kOpen;
    writer_.open(message.file, std::move(opened));
  } else if (its.state == State::kAsked) {
    // Without an error, it is this process that has no descriptor left for the moment.
    if (message.error != 0) writer_.discard(message.file, message.error);
    its.state = State::kFailed;
    std::erase(held_, message.file);
    failed_.push_back(message.file);
    if (sweeping_.deadline() == kNever) sweeping_.set_in(kLogSweepInterval);
  }
}

void OpenLogs::reopen() {
  for (const std::uint32_t file : held_) supervisor_.send(control::OpenAccessLog{file});
}

// The caller takes it out of `held_`.
bool OpenLogs::close(std::uint32_t file) {
  if (files_[file].state != State::kOpen || !writer_.close(file)) return false;
  files_[file].state = State::kClosed;
  if (writer_.has_lines(file)) want(file);
  return true;
}

void OpenLogs::make_room() {
  std::ranges::sort(held_, {}, [this](std::uint32_t file) { return files_[file].used_at; });
  std::size_t needed = wanted_.size();
  for (auto file = held_.begin(); file != held_.end() && needed > 0;) {
    const bool is_closed = close(*file);
    file = is_closed ? held_.erase(file) : std::next(file);
    if (is_closed) --needed;
  }
  ask_for_wanted();
}

void OpenLogs::sweep() {
  std::erase_if(held_, [this](std::uint32_t file) {
    return loop_.now() > files_[file].used_at + kQuietLogLifetime && !writer_.has_lines(file) &&
           close(file);
  });
  for (const std::uint32_t file : std::exchange(failed_, {})) {
    if (files_[file].state != State::kFailed) continue;
    files_[file].state = State::kClosed;
    if (writer_.has_lines(file)) want(file);
  }
  ask_for_wanted();
}

}  // namespace velocity
