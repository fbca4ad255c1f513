// What all sites of an instance share for compression. It belongs to the instance's one thread, and
// must live until the process exits.
#pragma once

#include "core/settings/settings.h"
#include "instances/compression/form_maker.h"

namespace velocity {

class Compression {
 public:
  Compression(uring::Loop& loop, const Settings& settings)
      : is_on_{settings.compress}, maker_{loop, settings.precompress_dir} {}

  [[nodiscard]] bool is_on() const { return is_on_; }
  FormMaker& maker() { return maker_; }

 private:
  bool is_on_;
  FormMaker maker_;
};

}  // namespace velocity
