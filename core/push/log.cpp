#include "core/push/log.h"

#include <algorithm>
#include <cstring>

namespace velocity::push {
namespace {

// A slot holds the low bits of its lap above the offset of its record, which counts in units.
constexpr unsigned kOffsetBits = 48;
constexpr std::uint64_t kOffsetUnit = 64;
// Each failed attempt is another writer's success, so only nonsense in the memory uses them up.
constexpr unsigned kAttemptsMax = 100'000;

// `index` counts from 0. Laps count from 1, so that a slot of zeros is from before the first.
std::uint16_t lap_at(std::uint64_t index) {
  return static_cast<std::uint16_t>(index / kLogRecords + 1);
}
std::uint16_t lap_in(std::uint64_t slot) { return static_cast<std::uint16_t>(slot >> kOffsetBits); }
std::uint64_t offset_in(std::uint64_t slot) {
  return (slot & ((std::uint64_t{1} << kOffsetBits) - 1)) * kOffsetUnit;
}

}  // namespace

struct Log::Header {
  std::uint64_t offset;
  std::uint64_t space;
  Origin origin;
  std::uint64_t sequence;
  std::uint64_t appended_at_ms;
  std::uint32_t kind;
  std::uint32_t size;
  std::uint64_t checksum;

  [[nodiscard]] std::string_view bytes() const {
    return {reinterpret_cast<const char*>(this), sizeof *this};
  }
  [[nodiscard]] std::uint64_t checksum_with(std::string_view payload) const {
    const std::hash<std::string_view> hash;
    return hash(bytes().substr(0, sizeof *this - sizeof checksum)) ^ hash(payload);
  }
};

bool Log::append(const Record& record) {
  if (record.bytes.size() > kRecordBytesMax) return false;
  const std::uint64_t room =
      (sizeof(Header) + record.bytes.size() + kOffsetUnit - 1) / kOffsetUnit * kOffsetUnit;
  for (unsigned attempt = 0; attempt < 3; ++attempt) {
    Header header{.offset = bytes_taken_.fetch_add(room),
                  .space = record.space,
                  .origin = record.origin,
                  .sequence = record.sequence,
                  .appended_at_ms = unix_ms_now(),
                  .kind = static_cast<std::uint32_t>(record.kind),
                  .size = static_cast<std::uint32_t>(record.bytes.size())};
    header.checksum = header.checksum_with(record.bytes);
    copy_in(header.offset, header.bytes());
    copy_in(header.offset + sizeof header, record.bytes);
    // If this process was stopped meanwhile, others may have come round to its room.
    if (!is_overwritten(header.offset)) return publish(header.offset);
  }
  return false;
}

// Whoever finds a slot filled moves the count on, since its writer may have died before it could.
bool Log::publish(std::uint64_t offset) {
  for (unsigned attempt = 0; attempt < kAttemptsMax; ++attempt) {
    std::uint64_t index = records_;
    std::atomic<std::uint64_t>& slot = slots_[index % kLogRecords];
    std::uint64_t seen = slot;
    if (records_ != index) continue;
    const std::uint64_t own = std::uint64_t{lap_at(index)} << kOffsetBits | offset / kOffsetUnit;
    const bool is_own = lap_in(seen) != lap_at(index) && slot.compare_exchange_strong(seen, own);
    records_.compare_exchange_strong(index, index + 1);
    if (is_own) return true;
  }
  return false;
}

// The generic cell rate algorithm, with a second's worth of burst.
bool Log::admit_message(Time now) {
  constexpr std::int64_t kSecondNs = 1'000'000'000;
  const std::int64_t now_ns = now.time_since_epoch() / std::chrono::nanoseconds{1};
  std::int64_t spent = rate_spent_until_ns_;
  for (unsigned attempt = 0; attempt < kAttemptsMax && spent < now_ns + kSecondNs; ++attempt) {
    const std::int64_t next = std::max(spent, now_ns) + kSecondNs / kMessagesPerSecondMax;
    if (!rate_spent_until_ns_.compare_exchange_strong(spent, next)) continue;
    ++admitted_;
    return true;
  }
  return false;
}

Log::Reading Log::read(Position position, Record& record, std::string& buffer) const {
  const std::uint64_t index = position - 1;
  const bool is_past = index < records_;
  const std::uint64_t slot = slots_[index % kLogRecords];
  if (lap_in(slot) != lap_at(index)) return is_past ? Reading::kLost : Reading::kEnd;

  const std::uint64_t offset = offset_in(slot);
  Header header{};
  copy_out(offset, reinterpret_cast<char*>(&header), sizeof header);
  if (header.offset != offset || header.size > kRecordBytesMax) return Reading::kLost;
  buffer.resize(header.size);
  copy_out(offset + sizeof header, buffer.data(), buffer.size());
  if (header.checksum != header.checksum_with(buffer)) return Reading::kLost;

  record = {.kind = static_cast<Kind>(header.kind),
            .space = header.space,
            .origin = header.origin,
            .bytes = buffer,
            .sequence = header.sequence != 0 ? header.sequence : position,
            .appended_at_ms = header.appended_at_ms};
  return Reading::kRecord;
}

Position Log::end() const {
  const std::uint64_t index = records_;
  return index + (lap_in(slots_[index % kLogRecords]) == lap_at(index) ? 2 : 1);
}

Position Log::begin() const { return first_since(0); }

Position Log::first_since(std::uint64_t unix_ms) const {
  Position high = end();
  Position low = high > kLogRecords ? high - kLogRecords : 1;
  while (low < high) {
    const Position middle = low + (high - low) / 2;
    const std::uint64_t slot = slots_[(middle - 1) % kLogRecords];
    Header header{};
    copy_out(offset_in(slot), reinterpret_cast<char*>(&header), sizeof header);
    if (lap_in(slot) != lap_at(middle - 1) || is_overwritten(offset_in(slot)) ||
        header.appended_at_ms < unix_ms) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

void Log::add_instance(std::uint32_t process) {
  for (std::atomic<std::uint32_t>& place : instances_) {
    if (std::uint32_t free = 0; place.compare_exchange_strong(free, process)) return;
  }
}

void Log::remove_instance(std::uint32_t process) {
  for (std::atomic<std::uint32_t>& place : instances_) {
    if (place == process) place = 0;
  }
}

std::vector<std::uint32_t> Log::instances() const {
  std::vector<std::uint32_t> processes;
  for (const std::atomic<std::uint32_t>& place : instances_) {
    if (const std::uint32_t process = place; process != 0) processes.push_back(process);
  }
  return processes;
}

bool Log::is_overwritten(std::uint64_t offset) const { return bytes_taken_ - offset > kLogBytes; }

void Log::copy_in(std::uint64_t offset, std::string_view bytes) {
  const std::size_t start = offset % kLogBytes;
  bytes.remove_prefix(bytes.copy(&bytes_[start], kLogBytes - start));
  bytes.copy(bytes_.data(), bytes.size());
}

void Log::copy_out(std::uint64_t offset, char* to, std::size_t bytes) const {
  const std::size_t start = offset % kLogBytes;
  const std::size_t first = std::min(bytes, kLogBytes - start);
  std::memcpy(to, &bytes_[start], first);
  std::memcpy(to + first, bytes_.data(), bytes - first);
}

}  // namespace velocity::push
