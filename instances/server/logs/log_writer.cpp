#include "instances/server/logs/log_writer.h"

#include <algorithm>
#include <thread>

namespace velocity {
namespace {

// After each write, so that a busy server's lines leave in batches. A quiet one's leave at once.
constexpr Duration kWriterRest = std::chrono::milliseconds{10};

}  // namespace

Result<> LogWriter::start() {
  try {
    std::thread{[this] { serve(); }}.detach();
  } catch (const std::system_error& error) {
    return fail("cannot start the thread that writes the access log: {}", error.what());
  }
  return {};
}

void LogWriter::write(const std::shared_ptr<LogFile>& file, std::string_view line) {
  std::unique_lock lock{mutex_};
  if (!buffer_.append(line)) {
    ++lost_.count;
  } else if (!file_) {
    file_ = file;
    lock.unlock();
    changed_.notify_all();
  }
}

LogWriter::Progress LogWriter::take_progress() {
  const std::lock_guard lock{mutex_};
  return {std::exchange(lost_, {}), is_idle()};
}

void LogWriter::finish(Duration patience) {
  std::unique_lock lock{mutex_};
  if (changed_.wait_for(lock, patience, [this] { return is_idle(); })) return;
  lost_.count += std::ranges::count(buffer_.unwritten(), '\n');
  buffer_.discard();
}

void LogWriter::serve() {
  for (;; std::this_thread::sleep_for(kWriterRest)) {
    std::unique_lock lock{mutex_};
    changed_.wait(lock, [this] { return file_ != nullptr; });
    const std::shared_ptr<LogFile> file = std::exchange(file_, nullptr);
    is_writing_ = true;
    for (std::string_view rest = buffer_.take(); !rest.empty();) {
      const std::string_view piece = first_lines(rest, file->line_bytes_max());
      rest.remove_prefix(piece.size());
      lock.unlock();
      const LostLines lost = file->append(piece);
      lock.lock();
      buffer_.note_written(piece.size());
      if (lost.count > 0) lost_ = {lost_.count + lost.count, lost.error};
    }
    is_writing_ = false;
    changed_.notify_all();
  }
}

}  // namespace velocity
