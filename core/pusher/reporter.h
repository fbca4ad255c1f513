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

  // The `take` functions return a record's bytes.
  [[nodiscard]] bool has_changes() const { return !unreported_.empty(); }
  std::string take_changes();

  // An announcement states everything, a part at a time. Changes may be reported between its parts.
  void begin_announcement() { unannounced_.emplace(); }
  [[nodiscard]] bool is_announcing() const { return unannounced_.has_value(); }
  // `knows_everybody` lets it end with the roster.
  std::string take_announcement_part(bool knows_everybody);

 private:
  // A channel with a user's id, or with an empty one for its count.
  using Subject = std::pair<std::string, std::string>;

  // Returns about how many bytes it takes.
  std::size_t add_entry(Report& report, std::string_view channel, std::string_view user_id) const;
  // As many as fit. Returns the first that does not.
  std::optional<Subject> add_entries_from(const Subject& first, Report& report) const;

  Occupancy& occupancy_;
  push::Origin origin_;
  std::set<Subject> unreported_;
  std::optional<Subject> unannounced_;  // Where the next part begins. It is empty for the first.
};

}  // namespace velocity::pusher
