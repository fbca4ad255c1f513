#include "instances/logs/log_writer.h"

#include <algorithm>
#include <thread>

namespace velocity {

Result<> LogWriter::start() {
  try {
    std::thread{[this] { serve(); }}.detach();
  } catch (const std::system_error& error) {
    return fail("cannot start the thread that writes the access log: {}", error.what());
  }
  return {};
}

void LogWriter::write(std::shared_ptr<LogFile> file, std::string_view lines) {
  Batch batch{std::move(file), std::string{lines}};
  {
    const std::lock_guard lock{mutex_};
    if (waiting_bytes_ + lines.size() > kWaitingBytesMax) {
      lost_.count += std::ranges::count(lines, '\n');
      return;
    }
    waiting_bytes_ += lines.size();
    waiting_.push_back(std::move(batch));
  }
  changed_.notify_all();
}

LogWriter::Progress LogWriter::take_progress() {
  const std::lock_guard lock{mutex_};
  return {std::exchange(lost_, {}), waiting_.empty()};
}

void LogWriter::finish(Duration patience) {
  std::unique_lock lock{mutex_};
  changed_.wait_for(lock, patience, [this] { return waiting_.empty(); });
  for (const Batch& batch : waiting_) lost_.count += std::ranges::count(batch.lines, '\n');
}

void LogWriter::serve() {
  for (std::unique_lock lock{mutex_};; changed_.notify_all()) {
    changed_.wait(lock, [this] { return !waiting_.empty(); });
    const Batch& batch = waiting_.front();
    lock.unlock();
    const LostLines lost = batch.file->append(batch.lines);
    lock.lock();
    if (lost.count > 0) lost_ = {lost_.count + lost.count, lost.error};
    waiting_bytes_ -= batch.lines.size();
    waiting_.pop_front();
  }
}

}  // namespace velocity
