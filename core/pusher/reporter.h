// Counts an instance's own subscribers into the occupancy, and makes the reports that tell the
// other instances. However often a channel changes between two reports, it takes one entry.
#pragma once

#include <set>

#include "core/base/units.h"
#include "core/pusher/commands.h"
#include "core/pusher/occupancy.h"

namespace velocity::pusher {

class Reporter {
 public:
  // A report ends with the entry that takes it beyond this.
  static constexpr std::size_t kReportBytes = 64 * kKiB;

  Reporter(Occupancy& occupancy, const push::Origin& origin)
      : occupancy_{occupancy}, origin_{origin} {}

  // The user's id is empty but on a presence channel.
  void join(std::string_view channel, const User& user);
  void leave(std::string_view channel, std::string_view user_id);

  // The next reports state everything. One that is under way starts again.
  void begin_announcement();
  [[nodiscard]] bool is_announcing() const { return stage_ != Stage::kChanges; }

  [[nodiscard]] bool has_news() const { return !unreported_.empty() || is_announcing(); }
  // As a record's bytes. `knows_everybody` lets an announcement end with the roster.
  std::string take_report(bool knows_everybody);

 private:
  enum class Stage { kChanges, kOpening, kAnnouncing };

  Occupancy& occupancy_;
  push::Origin origin_;
  Stage stage_ = Stage::kChanges;
  // A channel with a user's id, or with an empty one for its count.
  std::set<std::pair<std::string, std::string>> unreported_;
};

}  // namespace velocity::pusher
