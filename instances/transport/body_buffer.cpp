#include "instances/transport/body_buffer.h"

#include <sys/sendfile.h>

#include "core/protocol/worker_messages.h"
#include "core/system/files.h"

namespace velocity {
namespace {

auto spool_is_full() { return fail("the spool is full (Q.webserver.spool.max)"); }

}  // namespace

Result<> BodyBuffer::append(std::string_view bytes) {
  buffer_ += bytes;
  return buffer_.size() > kInlineBodyBytesMax ? store_buffer() : Result<>{};
}

Result<> BodyBuffer::finish() {
  if (!store_) return {};
  return store_buffer().map([&] { buffer_.shrink_to_fit(); });
}

RequestBody BodyBuffer::view() const {
  return {.size = size(), .bytes = buffer_, .file = store_ ? store_->file.borrow() : -1};
}

// The budget is charged as bytes arrive: a declared length alone reserves nothing.
Result<> BodyBuffer::store_buffer() {
  const std::uint64_t to_come = std::max(declared_bytes_, size()) - stored_bytes();
  const auto medium =
      to_come <= spool_.memory_room() ? Spool::Medium::kMemory : Spool::Medium::kFile;
  if (!store_ || (medium == Spool::Medium::kFile && store_->charge.medium() != medium)) {
    if (auto moved = move_to(medium); !moved) return moved;
  }
  if (!store_->charge.add(buffer_.size())) return spool_is_full();
  if (auto written = write_all(store_->file.borrow(), buffer_); !written) {
    return fail("cannot write to {}: {}", spool_.directory(), written.error().message);
  }
  buffer_.clear();
  return {};
}

Result<> BodyBuffer::move_to(Spool::Medium medium) {
  auto file = spool_.create_file(medium);
  if (!file) return fail(file.error());

  const std::uint64_t bytes = stored_bytes();
  for (off_t copied = 0; store_ && std::cmp_less(copied, bytes);) {
    if (::sendfile(file->borrow(), store_->file.borrow(), &copied, bytes - copied) <= 0) {
      return fail_errno("cannot write to {}", spool_.directory());
    }
  }
  store_.emplace(Store{std::move(*file), {spool_, medium}});
  if (!store_->charge.add(bytes)) return spool_is_full();
  return {};
}

}  // namespace velocity
