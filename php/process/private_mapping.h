// Zeroed memory apart from every heap, for what a worker keeps from one request to the next. Only
// the pages that are written become resident.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstddef>
#include <utility>

#include "core/base/result.h"

namespace velocity {

class PrivateMapping {
 public:
  // No bytes cost no system call, and give a mapping that tests false.
  static Result<PrivateMapping> map(std::size_t bytes) {
    if (bytes == 0) return PrivateMapping{nullptr, 0};
    void* data = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (data == MAP_FAILED) return fail_errno("cannot map {} bytes", bytes);
    ::madvise(data, bytes, MADV_NOHUGEPAGE);
    return PrivateMapping{static_cast<char*>(data), bytes};
  }

  PrivateMapping(PrivateMapping&& other) noexcept
      : data_{std::exchange(other.data_, nullptr)}, bytes_{other.bytes_} {}
  PrivateMapping& operator=(PrivateMapping&&) = delete;
  ~PrivateMapping() {
    if (data_ != nullptr) ::munmap(data_, bytes_);
  }

  explicit operator bool() const { return data_ != nullptr; }
  [[nodiscard]] char* data() const { return data_; }
  [[nodiscard]] std::size_t size() const { return bytes_; }

  // Returns the pages that lie wholly beyond `kept_bytes`.
  void trim(std::size_t kept_bytes) const {
    const auto page = static_cast<std::size_t>(::getpagesize());
    const std::size_t start = (kept_bytes + page - 1) / page * page;
    ::madvise(data_ + start, bytes_ - start, MADV_DONTNEED);
  }

 private:
  PrivateMapping(char* data, std::size_t bytes) : data_{data}, bytes_{bytes} {}

  char* data_;
  std::size_t bytes_;
};

}  // namespace velocity
