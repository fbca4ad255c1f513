// Q.webserver.keepGlobals: the copy that goes from one of a worker's requests to its next.
#pragma once

#include "core/protocol/zygote_config.h"
#include "php/process/private_mapping.h"

namespace velocity {

// Once PHP has started.
Result<> prepare_kept_globals(const ZygoteConfig& config);

class KeptGlobals {
 public:
  static Result<KeptGlobals> make();

  // Before the script. It may bail out.
  void restore() const;
  // Before PHP's shutdown, which unsets a global that is an object before save() could see it.
  void warn_of_objects() const;
  // After shutdown functions and destructors.
  void save();

 private:
  explicit KeptGlobals(PrivateMapping memory) : memory_{std::move(memory)} {}

  PrivateMapping memory_;
  std::size_t bytes_ = 0;
};

}  // namespace velocity
