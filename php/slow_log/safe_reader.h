// Reads this process's memory at addresses that may be wrong. The bytes pass through a pipe, so
// that the kernel reports a bad address; unlike process_vm_readv(), no sandbox forbids that.
#pragma once

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstddef>

namespace velocity {

// It calls the kernel directly, because the C library's wrappers look at the thread's record.
class SafeReader {
 public:
  SafeReader() { ::syscall(SYS_pipe2, ends_.data(), O_CLOEXEC | O_NONBLOCK); }
  SafeReader(const SafeReader&) = delete;
  SafeReader& operator=(const SafeReader&) = delete;
  ~SafeReader() {
    for (const int end : ends_) ::syscall(SYS_close, end);
  }

  // At most PIPE_BUF bytes.
  [[nodiscard]] bool copy(const void* from, void* to, std::size_t bytes) const {
    const long written = ::syscall(SYS_write, ends_[1], from, bytes);
    return written > 0 && ::syscall(SYS_read, ends_[0], to, written) == static_cast<long>(bytes);
  }

  template <class Value>
  [[nodiscard]] bool read(const Value* from, Value& to) const {
    constexpr std::size_t kBytes = sizeof(std::array<Value, 1>);
    static_assert(kBytes <= PIPE_BUF);
    return from != nullptr && copy(from, &to, kBytes);
  }

 private:
  std::array<int, 2> ends_{-1, -1};
};

}  // namespace velocity
