#include "instances/server/logs/log_writer.h"

#include <algorithm>
#include <thread>

namespace velocity {
namespace {

// A full pipe or a lock keeps no thread, but a disk that hangs does, and so can standard output.
constexpr std::size_t kWriterThreadsMax = 4;
// After each turn, so that a busy file's lines leave in batches. A quiet one's leave at once.
constexpr Duration kFileRest = std::chrono::milliseconds{10};
constexpr Duration kBlockedFileRest = std::chrono::milliseconds{50};
// For a reader or a lock, unless the file has been blocked since its last write.
constexpr Duration kWritePatience = std::chrono::milliseconds{20};
// The loop may have to wait while this much is copied.
constexpr std::size_t kWriteBytesMax = 64 * kKiB;

}  // namespace

Result<> LogWriter::start() {
  try {
    for (std::size_t i = 0; i < std::min(files_.size(), kWriterThreadsMax); ++i)
      std::thread{[this] { serve(); }}.detach();
  } catch (const std::system_error& error) {
    return fail("cannot start the thread that writes the access log: {}", error.what());
  }
  return {};
}

void LogWriter::write(std::uint32_t file, std::string_view line) {
  std::unique_lock lock{mutex_};
  if (!buffer_.append(file, line)) note_lost(file, {1});
  schedule(file, lock);
}

bool LogWriter::has_lines(std::uint32_t file) {
  const std::lock_guard lock{mutex_};
  return buffer_.size(file) > 0;
}

void LogWriter::open(std::uint32_t file, std::shared_ptr<LogFile> opened) {
  std::unique_lock lock{mutex_};
  File& its = files_[file];
  its.successor.reset();
  (can_write(file) ? its.successor : its.opened) = std::move(opened);
  its.has_had_turn = false;
  schedule(file, lock);
}

bool LogWriter::close(std::uint32_t file) {
  const std::lock_guard lock{mutex_};
  File& its = files_[file];
  if (its.is_being_written || (!its.has_had_turn && buffer_.size(file) > 0)) return false;
  its.opened.reset();
  its.successor.reset();
  return true;
}

void LogWriter::discard(std::uint32_t file, int error) {
  const std::lock_guard lock{mutex_};
  note_lost(file, {buffer_.discard(file), error});
}

LogWriter::Progress LogWriter::take_progress() {
  const std::lock_guard lock{mutex_};
  return {std::exchange(lost_, {}), writing_ == 0 && due_.empty()};
}

void LogWriter::finish(Duration patience) {
  std::unique_lock lock{mutex_};
  has_written_.wait_for(lock, patience, [this] {
    return writing_ == 0 &&
           std::ranges::none_of(due_, [this](const auto& due) { return can_write(due.second); });
  });
  has_finished_ = true;
  for (std::uint32_t file = 0; file < files_.size(); ++file) {
    if (can_write(file)) note_lost(file, {buffer_.discard(file)});
  }
}

bool LogWriter::can_write(std::uint32_t file) const {
  return files_[file].opened && buffer_.size(file) > 0;
}

void LogWriter::note_lost(std::uint32_t file, LostLines lost) {
  if (lost.count > 0) lost_[file] += lost;
}

void LogWriter::schedule(std::uint32_t file, std::unique_lock<std::mutex>& lock) {
  if (files_[file].is_scheduled || !can_write(file)) return;
  files_[file].is_scheduled = true;
  due_.emplace(Clock::now(), file);
  lock.unlock();
  has_work_.notify_one();
}

// The threads

void LogWriter::serve() {
  std::string lines;
  for (std::unique_lock lock{mutex_};;) {
    const std::uint32_t file = await_turn(lock);
    File& its = files_[file];
    const std::shared_ptr<LogFile> opened = its.opened;
    if (its.successor) its.opened = std::exchange(its.successor, nullptr);
    its.is_scheduled = can_write(file);
    if (!its.is_scheduled) continue;

    if (!due_.empty()) has_work_.notify_one();  // This thread may not be back soon.
    its.is_being_written = its.has_had_turn = true;
    ++writing_;
    write_waiting(file, *opened, lines, lock);
    --writing_;
    its.is_being_written = false;
    due_.emplace(Clock::now() + (its.is_blocked ? kBlockedFileRest : kFileRest), file);
    has_written_.notify_one();
  }
}

std::uint32_t LogWriter::await_turn(std::unique_lock<std::mutex>& lock) {
  for (;;) {
    has_work_.wait(lock, [this] { return !due_.empty(); });
    const Time first = due_.begin()->first;
    if (first <= Clock::now()) return due_.extract(due_.begin()).mapped();
    has_work_.wait_until(lock, first);
  }
}

// Not the lines that come meanwhile, so that the other files get their turns.
void LogWriter::write_waiting(std::uint32_t file, LogFile& opened, std::string& lines,
                              std::unique_lock<std::mutex>& lock) {
  File& its = files_[file];
  for (std::size_t left = buffer_.size(file); left > 0; left -= lines.size()) {
    buffer_.peek(file, std::min({left, opened.line_bytes_max(), kWriteBytesMax}), lines);
    const Duration patience = its.is_blocked ? Duration::zero() : kWritePatience;
    lock.unlock();
    const std::optional<LostLines> lost = opened.append(lines, patience);
    lock.lock();
    its.is_blocked = !lost;
    if (its.is_blocked || has_finished_) return;
    buffer_.consume(file, lines.size());
    note_lost(file, *lost);
  }
}

}  // namespace velocity
