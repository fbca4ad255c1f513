// Says how far a subscriber has come, where no update's id can. A stream gets one as its last id
// when the hub ends it: its last update may be long gone from the history, or it may have had none.
//
// Each server's log has its own order, but keeps that of every other server's records. So the
// number of the last record from each server means the same on all of them.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/push/record.h"

namespace velocity::mercure {

struct Cursor {
  static constexpr std::size_t kMarksMax = 32;

  struct Mark {
    std::uint64_t server;
    std::uint64_t sequence;
    bool operator==(const Mark&) const = default;
  };

  std::uint64_t made_at_ms = 0;  // Unix time.
  std::vector<Mark> marks;       // The first is of the server that has made it.

  // It starts with "#", which the specification keeps for ids that a hub makes.
  [[nodiscard]] std::string text() const;
  static std::optional<Cursor> parse(std::string_view text);

  [[nodiscard]] bool covers(const push::Record& record) const;

  bool operator==(const Cursor&) const = default;
};

}  // namespace velocity::mercure
