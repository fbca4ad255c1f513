// One space's updates in the hub's log: where a client that comes back is to go on.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <unordered_map>

#include "core/push/log.h"
#include "core/push/message.h"
#include "instances/server/mercure/cursor.h"

namespace velocity::mercure {

// Where a stream begins.
struct Start {
  push::Position position = 0;
  bool is_exact = false;        // Otherwise the client may have missed updates.
  std::unique_ptr<Cursor> had;  // Another server's. What it covers is left out.
};

class History {
 public:
  History(const push::Log& log, std::uint64_t server, std::uint64_t space)
      : log_{log}, server_{server}, space_{space} {}

  // Nothing unless it is a sound update of this space. It points into the record's bytes.
  [[nodiscard]] std::optional<push::Message> update_in(const push::Record& record) const;

  Start find_start(std::string_view last_event_id);

  // With each update that the live streams get.
  void note(const push::Record& record);
  // For a live stream that has had all before that position.
  [[nodiscard]] Cursor cursor_at(push::Position position) const;

 private:
  struct Latest {
    std::uint64_t sequence;
    std::uint64_t at_ms;
  };

  Start start_at_cursor(Cursor cursor) const;
  std::optional<push::Position> find_id(std::string_view id);
  void index_new_ids();

  const push::Log& log_;
  std::uint64_t server_;
  std::uint64_t space_;
  std::map<std::uint64_t, Latest> latest_;  // For each other server.

  // Ids are indexed only when one is looked for, and by their hash.
  std::unordered_map<std::size_t, push::Position> positions_;
  std::deque<std::pair<push::Position, std::size_t>> indexed_;  // The oldest first.
  push::Position indexed_until_ = 0;
  std::string buffer_;  // Kept between records only for its capacity.
};

}  // namespace velocity::mercure
