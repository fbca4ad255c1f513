#include "instances/server/transport/body_buffer.h"

#include "core/protocol/worker_messages.h"

namespace velocity {

Result<> BodyBuffer::append(std::string_view bytes) {
  buffer_ += bytes;
  return advance();
}

Result<> BodyBuffer::finish() {
  is_finished_ = true;
  return advance();
}

RequestBody BodyBuffer::view() const {
  const int file = store_ && !is_writing() ? store_->file.borrow() : -1;
  return {.size = size(), .bytes = buffer_, .file = file};
}

bool BodyBuffer::has_enough_to_store() const {
  return is_behind() || buffer_.size() > (is_finished_ && store_ ? 0 : kInlineBodyBytesMax);
}

Result<> BodyBuffer::advance() {
  if (is_writing() && buffer_.size() > kInlineBodyBytesMax) set_buffer_aside();
  Result<> stored = !is_writing() && has_enough_to_store() ? store_buffer() : Result<>{};
  if (is_finished_ && buffer_.empty()) buffer_.shrink_to_fit();
  waiting_for_disk_.set(is_writing() ? write_->bytes + next_write_.bytes + buffer_.size() : 0);
  return stored;
}

// The budget is charged as bytes arrive: a declared length alone reserves nothing.
Result<> BodyBuffer::store_buffer() {
  if (store_ && !store_->is_in_memory()) return write_buffer();
  const std::uint64_t to_come = std::max(declared_bytes_, size()) - stored_bytes();
  if (spool_.has_files() && !spool_.has_memory_for(to_come)) return write_buffer();
  if (!store_) store_ = std::make_shared<SpoolFile>(spool_, Spool::Medium::kMemory);
  return store_->append_in_memory(buffer_).map([this] { buffer_.clear(); });
}

// In small pieces, since the allocator would keep each size that one string had grown through.
void BodyBuffer::set_buffer_aside() {
  next_write_.add(buffer_);
  buffer_.clear();
}

Result<> BodyBuffer::write_buffer() {
  std::shared_ptr<SpoolFile> predecessor;
  if (!store_ || store_->is_in_memory()) {
    predecessor = std::exchange(store_, std::make_shared<SpoolFile>(spool_, Spool::Medium::kFile));
  }
  set_buffer_aside();
  auto write = std::make_shared<SpoolFile::Write>(std::exchange(next_write_, {}));
  write->on_done = [this](const Result<>& written) { on_write_done(written); };
  return store_->append_on_disk(write, std::move(predecessor)).map([&] { write_ = write; });
}

void BodyBuffer::on_write_done(const Result<>& written) {
  write_.reset();
  const OnWritten tell = on_written_;  // It may destroy this.
  tell(written ? advance() : written);
}

}  // namespace velocity
