// Memory that processes share, and whose size none of them can change.
#pragma once

#include <cstddef>
#include <deque>
#include <utility>
#include <vector>

#include "core/base/result.h"
#include "core/system/fd.h"

namespace velocity {

// Sealed, because a peer that shrank it could make our next access a SIGBUS.
Result<Fd> make_sealed_memory(const char* name, std::size_t bytes);

class SharedMapping {
 public:
  static Result<SharedMapping> map(int fd, std::size_t bytes);
  SharedMapping(SharedMapping&& other) noexcept
      : data_{std::exchange(other.data_, nullptr)}, bytes_{other.bytes_} {}
  SharedMapping& operator=(SharedMapping&&) = delete;
  ~SharedMapping();

  [[nodiscard]] char* data() const { return data_; }
  [[nodiscard]] std::size_t size() const { return bytes_; }

 private:
  friend class SharedMemory;

  SharedMapping(char* data, std::size_t bytes) : data_{data}, bytes_{bytes} {}

  char* data_;
  std::size_t bytes_;
};

// Mapped zeros that can be passed to another program. The file size limit holds for a memfd too, so
// under such a limit they lie in several.
class SharedMemory {
 public:
  static Result<SharedMemory> create(const char* name, std::size_t bytes);
  // In the other program. It takes from the front of `descriptors` what share() added.
  static Result<SharedMemory> receive(std::deque<Fd>& descriptors, std::size_t bytes);

  void share(std::vector<int>& descriptors) const;
  void close_descriptors() { pieces_.clear(); }

  [[nodiscard]] char* data() const { return mapping_.data(); }
  [[nodiscard]] std::size_t size() const { return mapping_.size(); }

 private:
  explicit SharedMemory(SharedMapping mapping) : mapping_{std::move(mapping)} {}
  static Result<SharedMemory> join(std::deque<Fd>& pieces, std::size_t bytes);

  SharedMapping mapping_;
  std::vector<Fd> pieces_;
};

}  // namespace velocity
