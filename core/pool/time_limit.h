// When a script's time is up. A limit that the user has set binds. A default one is only there to
// catch scripts that hang, so it yields to every sign that a script does not.
#pragma once

#include <optional>
#include <string_view>

#include "core/base/units.h"
#include "core/protocol/ring.h"

namespace velocity {

struct TimeLimit {
  Duration span{};  // 0 lifts it.
  bool binds = true;
  std::string_view source;  // For the log.
};

// What a script has shown of itself. Its worker may have made up the last two.
struct ScriptActivity {
  Time active_at;             // When it began, or its client was last given some of the response.
  bool has_answered = false;  // The response is whole, and the script works on.
  std::optional<Time> wrote_at;
  std::optional<OwnTimeLimit> own_limit;
};

// Nobody waits for such work, and frameworks do it without raising max_execution_time.
inline constexpr Duration kWorkAfterResponseMax = std::chrono::minutes{10};

struct Expiry {
  Time at;
  TimeLimit limit;  // The one that ends last.
};

// For a `limit` that does not bind. The answer holds only until the script does something else.
Expiry expiry_of(const TimeLimit& limit, const ScriptActivity& activity, Time now);

}  // namespace velocity
