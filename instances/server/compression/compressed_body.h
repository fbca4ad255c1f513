// A body in memory that is sent many times, with its compressed variants. It belongs to the
// instance's one thread.
#pragma once

#include <functional>
#include <memory>

#include "instances/server/compression/compressed_variants.h"

namespace velocity {

class Compression;

class CompressedBody {
 public:
  // `on_growth` is told the size of each variant as it is added: within send(), or later from the
  // loop, but never once this is destroyed. It may destroy this.
  CompressedBody(Compression& compression, std::shared_ptr<const FileContent> content,
                 std::function<void(std::size_t bytes)> on_growth = {});
  CompressedBody(CompressedBody&&) = default;
  CompressedBody& operator=(CompressedBody&&) = delete;
  ~CompressedBody();

  [[nodiscard]] const std::shared_ptr<const FileContent>& content() const { return content_; }
  // The body's and its variants'.
  [[nodiscard]] std::size_t bytes() const {
    return content_->bytes.size() + (variants_ ? variants_->bytes() : 0);
  }

  // Starts, writes and finishes a response, in the best variant that is ready. `head` is that of
  // the plain bytes, or of a 304 about them; the length, coding, tag and Vary are seen to here.
  void send(Exchange& exchange, ResponseHead head) const;

 private:
  std::shared_ptr<const FileContent> content_;
  std::shared_ptr<CompressedVariants> variants_;  // Null when it is never compressed.
};

}  // namespace velocity
