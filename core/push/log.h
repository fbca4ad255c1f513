// One face's records, in memory that processes share. Any of them appends, and all read the
// same order. It starts as zeros.
//
// Nobody ever waits for a writer. It takes room in a ring of bytes, fills that, and only then names
// it in the next slot of a second ring, with one atomic step. So one that dies leaves unused room
// and nothing else. One that was stopped for a whole lap may write over a newer record, which its
// checksum then shows to be lost. Whatever the memory holds, no access leaves it and no loop is
// endless.
#pragma once

#include <array>
#include <atomic>
#include <string>
#include <vector>

#include "core/push/limits.h"
#include "core/push/record.h"

namespace velocity::push {

// Counts a log's records, from 1.
using Position = std::uint64_t;

class alignas(4 * kKiB) Log {
 public:
  enum class Reading {
    kRecord,
    kEnd,   // Nothing has that position yet.
    kLost,  // It has been overwritten.
  };

  // False if its bytes are more than kRecordBytesMax, or the memory holds nonsense.
  [[nodiscard]] bool append(const Record& record);
  // Counts a message that is about to be published on this server, unless that is beyond the rate.
  [[nodiscard]] bool admit_message(Time now);
  [[nodiscard]] std::uint64_t messages_admitted() const { return admitted_; }

  // The record's bytes then lie in `buffer`.
  [[nodiscard]] Reading read(Position position, Record& record, std::string& buffer) const;
  // That of the next record.
  [[nodiscard]] Position end() const;
  // That of the oldest record that is still there, or end().
  [[nodiscard]] Position begin() const;
  // Likewise, among those that were appended at that time or later.
  [[nodiscard]] Position first_since(std::uint64_t unix_ms) const;

  // The instances that read it, by their pids. Each adds itself, and the supervisor removes it.
  void add_instance(std::uint32_t process);
  void remove_instance(std::uint32_t process);
  [[nodiscard]] std::vector<std::uint32_t> instances() const;

 private:
  struct Header;

  [[nodiscard]] bool publish(std::uint64_t offset);
  [[nodiscard]] bool is_overwritten(std::uint64_t offset) const;
  void copy_in(std::uint64_t offset, std::string_view bytes);
  void copy_out(std::uint64_t offset, char* to, std::size_t bytes) const;

  std::atomic<std::uint64_t> records_;  // May be one behind the slots.
  std::atomic<std::uint64_t> bytes_taken_;
  std::atomic<std::uint64_t> admitted_;
  std::atomic<std::int64_t> rate_spent_until_ns_;          // On Clock.
  std::array<std::atomic<std::uint32_t>, 512> instances_;  // As many as can run at once.
  std::array<std::atomic<std::uint64_t>, kLogRecords> slots_;
  std::array<char, kLogBytes> bytes_;
};

// One application's. Each face has its own, so that what Pusher's clients cause by coming and going
// cannot push out Mercure's history.
struct Logs {
  static constexpr std::size_t kCount = 2;

  Log mercure;
  Log pusher;

  [[nodiscard]] Log& of(Kind kind) { return kind == Kind::kMercureUpdate ? mercure : pusher; }
  [[nodiscard]] std::array<const Log*, kCount> all() const { return {&mercure, &pusher}; }
};

}  // namespace velocity::push
