// Which responses are compressed.
#pragma once

#include <cstdint>
#include <string_view>

#include "core/base/units.h"
#include "core/http/response.h"

namespace velocity {

// Less fits one packet either way.
inline constexpr std::uint64_t kCompressedBytesMin = kKiB;

// Text, and the few binary formats that are not compressed in themselves. Parameters may follow.
bool is_compressible_type(std::string_view media_type);

// Whether a response with this field must be sent as it is.
bool forbids_compression(const Field& field);

// Whether this response depends on Accept-Encoding. An unknown length counts as enough.
bool is_compressible(const ResponseHead& head);

}  // namespace velocity
