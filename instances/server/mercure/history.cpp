#include "instances/server/mercure/history.h"

namespace velocity::mercure {
namespace {

// Covers the way from one server to another, and the difference between their clocks.
constexpr std::uint64_t kTransitMsMax = 10'000;
// A server that has been quiet for this long needs no mark: none of its updates would be replayed.
constexpr std::uint64_t kQuietMs = 3 * kTransitMsMax;

std::size_t hash_of(std::string_view id) { return std::hash<std::string_view>{}(id); }

}  // namespace

std::optional<push::Message> History::update_in(const push::Record& record) const {
  if (record.kind != push::Kind::kMercureUpdate || record.space != space_) return std::nullopt;
  std::optional<push::Message> update = push::decode_message(record.bytes);
  if (update && update->id.empty()) return std::nullopt;
  return update;
}

Start History::find_start(std::string_view last_event_id) {
  if (last_event_id == push::kEarliestId) return {log_.begin()};
  if (auto cursor = Cursor::parse(last_event_id)) return start_at_cursor(std::move(*cursor));
  if (const auto position = find_id(last_event_id)) return {*position + 1, true};
  // It has left the history, or is from before a restart. One of the hub's own still tells when.
  const std::optional<std::uint64_t> made_at_ms = push::time_of_message_id(last_event_id);
  return {made_at_ms ? log_.first_since(*made_at_ms) : log_.end()};
}

Start History::start_at_cursor(Cursor cursor) const {
  const auto [server, sequence] = cursor.marks.front();
  const push::Position oldest = log_.begin();
  if (server == server_ && sequence < log_.end())
    return {std::max(sequence + 1, oldest), sequence + 1 >= oldest};

  // This server's own number is beyond the end if its log has been made anew.
  std::erase_if(cursor.marks, [this](const Cursor::Mark& mark) {
    return mark.server == server_ && mark.sequence >= log_.end();
  });
  const push::Position position =
      log_.first_since(cursor.made_at_ms - std::min(cursor.made_at_ms, kTransitMsMax));
  return {position, false, std::make_unique<Cursor>(std::move(cursor))};
}

std::optional<push::Position> History::find_id(std::string_view id) {
  index_new_ids();
  const auto found = positions_.find(hash_of(id));
  push::Record record;
  if (found == positions_.end() ||
      log_.read(found->second, record, buffer_) != push::Log::Reading::kRecord) {
    return std::nullopt;
  }
  const std::optional<push::Message> update = update_in(record);
  return update && update->id == id ? std::optional{found->second} : std::nullopt;
}

void History::index_new_ids() {
  const push::Position oldest = log_.begin();
  for (; !indexed_.empty() && indexed_.front().first < oldest; indexed_.pop_front()) {
    const auto [position, hash] = indexed_.front();
    // Of several updates with one id, the newest counts.
    if (positions_.at(hash) == position) positions_.erase(hash);
  }

  push::Record record;
  indexed_until_ = std::max(indexed_until_, oldest);
  for (const push::Position end = log_.end(); indexed_until_ < end; ++indexed_until_) {
    if (log_.read(indexed_until_, record, buffer_) != push::Log::Reading::kRecord) continue;
    if (const std::optional<push::Message> update = update_in(record)) {
      positions_[hash_of(update->id)] = indexed_until_;
      indexed_.emplace_back(indexed_until_, hash_of(update->id));
    }
  }
}

void History::note(const push::Record& record) {
  if (record.origin.server == server_) return;
  const auto [entry, is_new] = latest_.insert_or_assign(
      record.origin.server, Latest{record.sequence, record.appended_at_ms});
  if (!is_new) return;
  std::erase_if(latest_, [&](const auto& each) {
    return each.second.at_ms + kQuietMs < record.appended_at_ms;
  });
}

Cursor History::cursor_at(push::Position position) const {
  Cursor cursor{unix_ms_now(), {{server_, position - 1}}};
  for (const auto& [server, latest] : latest_) {
    if (latest.at_ms + kQuietMs >= cursor.made_at_ms && cursor.marks.size() < Cursor::kMarksMax)
      cursor.marks.push_back({server, latest.sequence});
  }
  return cursor;
}

}  // namespace velocity::mercure
