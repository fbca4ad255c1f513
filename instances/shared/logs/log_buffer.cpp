#include "instances/shared/logs/log_buffer.h"

#include <algorithm>
#include <array>
#include <atomic>

#include "core/base/units.h"
#include "instances/shared/logs/log_file.h"

namespace velocity {
namespace {

constexpr std::size_t kBlockBytes = 4 * kKiB;
constexpr std::size_t kBlocks = 20 * kMiB / kBlockBytes;
// Only for queues that are still short, so that no number of blocked files starves the others.
constexpr std::size_t kReservedBlocks = 4 * kMiB / kBlockBytes;
constexpr std::size_t kShortQueueBlocks = 16;
constexpr std::size_t kLogFilesMax = 1 << 16;  // As many as there can be applications.

constexpr std::uint64_t blocks_for(std::uint64_t bytes) {
  return (bytes + kBlockBytes - 1) / kBlockBytes;
}

}  // namespace

// A file's lines are a stream, of which this is the unwritten part. Each change to it takes effect
// by a single store, since the process can die between any two.
struct LogBuffer::Queue {
  std::atomic<std::uint64_t> begin;
  std::atomic<std::uint64_t> end;
  std::uint32_t first_block;
  std::uint32_t last_block;
};

struct LogBuffer::Layout {
  // Which part of which stream each block holds, or last held: kLogFilesMax times its number in the
  // stream, counted from 1, plus the file. 0 for none.
  std::array<std::atomic<std::uint64_t>, kBlocks> labels;
  std::array<std::uint32_t, kBlocks> next_blocks;
  std::array<Queue, kLogFilesMax> queues;
  std::array<std::array<char, kBlockBytes>, kBlocks> blocks;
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

std::size_t LogBuffer::size(std::uint32_t file) const {
  const Queue& queue = layout().queues[file];
  return queue.end - queue.begin;
}

// A long queue may be only as long as the room that it leaves.
bool LogBuffer::has_room(const Queue& queue, std::size_t bytes) const {
  const std::size_t more = blocks_for(queue.end + bytes) - blocks_for(queue.end);
  if (more == 0) return true;
  const std::size_t free = kBlocks - blocks_begun_ + free_blocks_.size();
  const std::size_t length = blocks_for(queue.end + bytes) - queue.begin / kBlockBytes;
  return more + (length <= kShortQueueBlocks ? 0 : length + kReservedBlocks) <= free;
}

std::uint32_t LogBuffer::take_block() {
  if (free_blocks_.empty()) return blocks_begun_++;
  const std::uint32_t block = free_blocks_.back();
  free_blocks_.pop_back();
  return block;
}

bool LogBuffer::append(std::uint32_t file, std::string_view lines) {
  Layout& all = layout();
  Queue& queue = all.queues[file];
  if (!has_room(queue, lines.size())) return false;

  std::uint64_t end = queue.end;
  while (!lines.empty()) {
    const std::size_t offset = end % kBlockBytes;
    if (offset == 0) {
      const std::uint32_t block = take_block();
      all.labels[block] = (end / kBlockBytes + 1) * kLogFilesMax + file;
      (end == queue.begin ? queue.first_block : all.next_blocks[queue.last_block]) = block;
      queue.last_block = block;
    }
    const std::size_t copied =
        lines.copy(all.blocks[queue.last_block].data() + offset, kBlockBytes - offset);
    lines.remove_prefix(copied);
    end += copied;
  }
  queue.end.store(end, std::memory_order_release);
  return true;
}

void LogBuffer::peek(std::uint32_t file, std::size_t bytes_max, std::string& lines) const {
  const Layout& all = layout();
  const Queue& queue = all.queues[file];
  lines.clear();
  bool has_line = false;
  std::uint32_t block = queue.first_block;
  for (std::uint64_t at = queue.begin; at < queue.end && (lines.size() < bytes_max || !has_line);) {
    const std::string_view piece = std::string_view{all.blocks[block].data(), kBlockBytes}.substr(
        at % kBlockBytes, queue.end - at);
    lines += piece;
    has_line = has_line || piece.find('\n') != std::string_view::npos;
    at += piece.size();
    block = all.next_blocks[block];
  }
  lines.resize(first_lines(lines, bytes_max).size());
}

void LogBuffer::consume(std::uint32_t file, std::size_t bytes) {
  Queue& queue = layout().queues[file];
  const std::uint64_t old_begin = queue.begin;
  if (bytes < size(file)) {
    queue.begin = old_begin + bytes;
  } else {
    // An empty queue keeps no block, so its stream skips the rest of the last one.
    queue.begin = blocks_for(queue.end) * kBlockBytes;
    queue.end = queue.begin.load();
  }
  for (auto spent = queue.begin / kBlockBytes - old_begin / kBlockBytes; spent > 0; --spent) {
    free_blocks_.push_back(queue.first_block);
    queue.first_block = layout().next_blocks[queue.first_block];
  }
}

std::size_t LogBuffer::discard(std::uint32_t file) {
  std::string lines;
  peek(file, size(file), lines);
  consume(file, lines.size());
  return std::ranges::count(lines, '\n');
}

std::map<std::uint32_t, std::string> LogBuffer::unwritten() const {
  const Layout& all = layout();
  std::map<std::uint64_t, std::size_t> in_order;
  for (std::size_t block = 0; block < kBlocks; ++block) {
    if (const std::uint64_t label = all.labels[block]; label >= kLogFilesMax)
      in_order.emplace(label, block);
  }

  std::map<std::uint32_t, std::string> lines;
  for (const auto& [label, block] : in_order) {
    const auto file = static_cast<std::uint32_t>(label % kLogFilesMax);
    const std::uint64_t start = (label / kLogFilesMax - 1) * kBlockBytes;
    const std::uint64_t begin = std::max(start, all.queues[file].begin.load());
    const std::uint64_t end = std::min(start + kBlockBytes, all.queues[file].end.load());
    if (begin < end) lines[file].append(all.blocks[block].data() + (begin - start), end - begin);
  }
  return lines;
}

}  // namespace velocity
