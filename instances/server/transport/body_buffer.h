// Collects one request's body: in a string while it is small, then in the spool.
#pragma once

#include <optional>
#include <string>

#include "instances/server/transport/spool_file.h"

namespace velocity {

// Fails when the spool is full or cannot be written.
class BodyBuffer {
 public:
  // Called from the loop after each write to a disk. It may destroy the buffer.
  using OnWritten = std::function<void(const Result<>&)>;

  BodyBuffer(Spool& spool, std::optional<std::uint64_t> declared_bytes)
      : spool_{spool}, declared_bytes_{declared_bytes.value_or(0)} {}

  void set_on_written(OnWritten on_written) { on_written_ = std::move(on_written); }
  Result<> append(std::string_view bytes);
  Result<> finish();

  [[nodiscard]] bool is_writing() const { return write_ != nullptr; }
  // The bytes for the next write are waiting already, so more should not be read.
  [[nodiscard]] bool is_behind() const { return next_write_.bytes > 0; }
  [[nodiscard]] std::uint64_t size() const {
    return stored_bytes() + next_write_.bytes + buffer_.size();
  }
  [[nodiscard]] RequestBody view() const;  // Whole after finish(), once it is not writing.

 private:
  [[nodiscard]] std::uint64_t stored_bytes() const { return store_ ? store_->size() : 0; }
  [[nodiscard]] bool has_enough_to_store() const;
  Result<> advance();
  Result<> store_buffer();
  void set_buffer_aside();
  Result<> write_buffer();
  void on_write_done(const Result<>& written);

  Spool& spool_;
  std::uint64_t declared_bytes_;
  OnWritten on_written_;
  std::string buffer_;  // The whole of a small body, else what has yet to be stored.
  std::shared_ptr<SpoolFile> store_;
  std::shared_ptr<SpoolFile::Write> write_;
  SpoolFile::Write next_write_;
  Spool::Charge waiting_for_disk_{spool_.memory()};
  bool is_finished_ = false;
};

}  // namespace velocity
