// Memory that processes share, and whose size none of them can change.
#pragma once

#include <cstddef>
#include <utility>

#include "core/base/result.h"
#include "core/system/fd.h"

namespace velocity {

// Sealed, because a peer that shrank it could make our next access a SIGBUS.
Result<Fd> make_sealed_memory(const char* name, std::size_t bytes);

class SharedMapping {
 public:
  static Result<SharedMapping> map(int fd, std::size_t bytes);
  // Zeros that only forks share. Unlike a memfd, they do not count against the file size limit.
  static Result<SharedMapping> map_anonymous(std::size_t bytes);

  SharedMapping(SharedMapping&& other) noexcept
      : data_{std::exchange(other.data_, nullptr)}, bytes_{other.bytes_} {}
  SharedMapping& operator=(SharedMapping&&) = delete;
  ~SharedMapping();

  [[nodiscard]] char* data() const { return data_; }
  [[nodiscard]] std::size_t size() const { return bytes_; }

 private:
  static Result<SharedMapping> map_with(int flags, int fd, std::size_t bytes);
  SharedMapping(char* data, std::size_t bytes) : data_{data}, bytes_{bytes} {}

  char* data_;
  std::size_t bytes_;
};

}  // namespace velocity
