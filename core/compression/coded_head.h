// Rewrites the head of a response that depends on Accept-Encoding.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/compression/coding.h"
#include "core/http/response.h"

namespace velocity {

// What it returns lives until its next call, and as long as the head that it was given.
class CodedHead {
 public:
  // For the plain bytes: adds to Vary.
  ResponseHead plain(ResponseHead head);
  // For compressed ones, whose length may be unknown. A 304 only gets their tag.
  ResponseHead coded(ResponseHead head, Coding coding, std::optional<std::uint64_t> length);
  // For a 304: names the variant that the client holds.
  ResponseHead not_modified(const ResponseHead& head, const RequestHead& request);

 private:
  std::vector<Field> fields_;
  std::string vary_;
  std::string etag_;
};

}  // namespace velocity
