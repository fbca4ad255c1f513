#include "instances/shared/logs/log_buffer.h"

#include <algorithm>
#include <array>
#include <atomic>

namespace velocity {

// Each change takes effect by a single store, since the process can die between any two.
struct LogBuffer::Half {
  std::atomic<std::size_t> begin;
  std::atomic<std::size_t> end;
  std::array<char, kHalfBytes> bytes;  // Only the pages that are written cost memory.

  // The supervisor trusts no length that an instance wrote.
  [[nodiscard]] std::string_view lines() const {
    const std::string_view filled{bytes.data(), std::min(end.load(), kHalfBytes)};
    return filled.substr(std::min(begin.load(), filled.size()));
  }
};

struct LogBuffer::Layout {
  std::atomic<unsigned> takes;
  std::array<Half, 2> halves;
};

Result<LogBuffer> LogBuffer::create() {
  return SharedMemory::create("velocity-log", sizeof(Layout)).map([](SharedMemory memory) {
    return LogBuffer{std::move(memory)};
  });
}

Result<LogBuffer> LogBuffer::receive(std::deque<Fd>& descriptors) {
  return SharedMemory::receive(descriptors, sizeof(Layout)).map([](SharedMemory memory) {
    return LogBuffer{std::move(memory)};
  });
}

LogBuffer::Layout& LogBuffer::layout() const { return *reinterpret_cast<Layout*>(memory_.data()); }
LogBuffer::Half& LogBuffer::filling() const { return layout().halves[layout().takes % 2]; }
LogBuffer::Half& LogBuffer::taken() const { return layout().halves[(layout().takes + 1) % 2]; }

bool LogBuffer::append(std::string_view lines) {
  Half& half = filling();
  const std::size_t end = half.end;
  if (lines.size() > kHalfBytes - end) return false;
  lines.copy(half.bytes.data() + end, lines.size());
  half.end.store(end + lines.size(), std::memory_order_release);
  return true;
}

bool LogBuffer::has_new_lines() const { return !filling().lines().empty(); }

std::string_view LogBuffer::take() {
  taken().end = 0;
  taken().begin = 0;
  ++layout().takes;
  return taken().lines();
}

void LogBuffer::note_written(std::size_t bytes) { taken().begin += bytes; }

std::string LogBuffer::unwritten() const {
  return std::string{taken().lines()}.append(filling().lines());
}

void LogBuffer::discard() {
  for (Half& half : layout().halves) half.end = 0;
}

}  // namespace velocity
