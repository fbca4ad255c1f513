// The lines of the access log that an instance has yet to write. They lie in memory that it shares
// with the supervisor, which writes them if the instance dies.
//
// One half fills while the other is written. The instance's two threads must share a lock; the
// supervisor reads only once they have ended.
#pragma once

#include <string>
#include <string_view>

#include "core/base/units.h"
#include "core/system/shared_memory.h"

namespace velocity {

class LogBuffer {
 public:
  static constexpr std::size_t kHalfBytes = 8 * kMiB;

  static Result<LogBuffer> create();
  // These pass it to an instance, as for SharedMemory.
  void share(std::vector<int>& descriptors) const { memory_.share(descriptors); }
  static Result<LogBuffer> receive(std::deque<Fd>& descriptors);

  // False if there is no room.
  [[nodiscard]] bool append(std::string_view lines);
  [[nodiscard]] bool has_new_lines() const;
  // The lines appended since the last call. They stay in place until note_written() has had all.
  std::string_view take();
  void note_written(std::size_t bytes);

  // Of both halves, in order.
  [[nodiscard]] std::string unwritten() const;
  void discard();

 private:
  struct Half;
  struct Layout;

  explicit LogBuffer(SharedMemory memory) : memory_{std::move(memory)} {}

  [[nodiscard]] Layout& layout() const;
  [[nodiscard]] Half& filling() const;
  [[nodiscard]] Half& taken() const;

  SharedMemory memory_;
};

}  // namespace velocity
