// Joins WordPress to the cache, without a file in the site. The scripts beside this do the work.
#pragma once

namespace velocity {

enum class WordPressRole {
  kPurges,
  kPurgesAndMarksPages,  // It also tells the cache which pages to keep, and for how long.
};

// Once PHP's own functions exist. A script that is not WordPress pays nothing.
void await_wordpress(WordPressRole role);

}  // namespace velocity
