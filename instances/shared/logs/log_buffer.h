// The lines that an instance has yet to write, in one queue for each access log. They lie in memory
// that it shares with the supervisor, which writes them if the instance dies.
//
// The instance's threads must share a lock; the supervisor reads only once they have ended.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "core/system/shared_memory.h"

namespace velocity {

class LogBuffer {
 public:
  static Result<LogBuffer> create();
  // These pass it to an instance, as for SharedMemory.
  void share(std::vector<int>& descriptors) const { memory_.share(descriptors); }
  static Result<LogBuffer> receive(std::deque<Fd>& descriptors);

  // False if there is no room. One file can have 8 MiB, and always leaves some for the others.
  [[nodiscard]] bool append(std::uint32_t file, std::string_view lines);
  [[nodiscard]] std::size_t size(std::uint32_t file) const;
  // As many of the oldest lines as fit in `bytes_max`, but at least one.
  void peek(std::uint32_t file, std::size_t bytes_max, std::string& lines) const;
  void consume(std::uint32_t file, std::size_t bytes);
  // Returns the number of lines.
  std::size_t discard(std::uint32_t file);

  // For the supervisor, which trusts nothing in the memory. By file.
  [[nodiscard]] std::map<std::uint32_t, std::string> unwritten() const;

 private:
  struct Queue;
  struct Layout;

  explicit LogBuffer(SharedMemory memory) : memory_{std::move(memory)} {}

  [[nodiscard]] Layout& layout() const;
  [[nodiscard]] bool has_room(const Queue& queue, std::size_t bytes) const;
  std::uint32_t take_block();

  SharedMemory memory_;
  std::vector<std::uint32_t> free_blocks_;  // Used again first: only written pages cost memory.
  std::uint32_t blocks_begun_ = 0;
};

}  // namespace velocity
