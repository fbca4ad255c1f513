// A file that may be sent, with its response fields made once.
#pragma once

#include <cstdint>
#include <ctime>
#include <memory>
#include <string>
#include <string_view>

#include "instances/server/compression/file_variants.h"
#include "instances/server/exchange/exchange.h"

namespace velocity {

// A whole body, in one coding.
struct CodedFile {
  std::shared_ptr<const FileContent> content;
  std::uint64_t size = 0;
};

struct StaticFile {
  std::shared_ptr<const FileContent> content;
  std::uint64_t size = 0;
  std::time_t modified = 0;
  std::string_view media_type;
  std::string etag;
  std::string last_modified;
  FileStamp stamp;
  bool is_compressible = false;  // By its size and type, with compression on.
  // These are looked up for the first client that accepts a coding.
  ByCoding<CodedFile> siblings;
  std::shared_ptr<CompressedVariants> variants;
};

// With conditions and ranges, whatever the method. The exchange keeps only the file's content.
// The answer comes later when a compressed variant is nearly ready.
void send_file(Exchange& exchange, const StaticFile& file, std::span<const Field> extra_fields);
// The same for GET and HEAD, and 405 for the rest.
void answer_file(Exchange& exchange, const StaticFile& file);

}  // namespace velocity
