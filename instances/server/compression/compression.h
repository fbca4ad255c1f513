// What all sites of an instance share for compression. It belongs to the instance's one thread, and
// must live until the process exits.
#pragma once

#include "core/settings/server.h"
#include "instances/server/compression/compressing_filter.h"
#include "instances/server/compression/file_variants.h"
#include "instances/server/compression/variant_maker.h"

namespace velocity {

class Compression {
 public:
  Compression(uring::Loop& loop, const CompressionSettings& settings) : loop_{loop} {
    if (settings.compress) parts_.emplace(loop, settings);
  }

  [[nodiscard]] bool is_on() const { return parts_.has_value(); }

  // The exchange that a script should answer in place of `client`.
  Exchange& filter(Exchange& client) {
    return parts_ ? make_compressing_filter(client, loop_, parts_->encoders) : client;
  }

  // Only when it is on.
  VariantMaker& maker() { return parts_->maker; }
  FileVariants& file_variants() { return parts_->file_variants; }

 private:
  struct Parts {
    Parts(uring::Loop& loop, const CompressionSettings& settings)
        : encoders{uring::HelperThreads{loop}}, maker{loop, settings.precompress_dir} {}

    StreamEncoders encoders;
    VariantMaker maker;
    FileVariants file_variants{maker};
  };

  uring::Loop& loop_;
  std::optional<Parts> parts_;
};

}  // namespace velocity
