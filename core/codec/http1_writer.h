// HTTP/1 response heads and chunk framing.
#pragma once

#include <string>
#include <string_view>

#include "core/http/response.h"

namespace velocity {

struct Http1Framing {
  bool chunked = false;
  bool keep_alive = false;
  HttpVersion client_version = HttpVersion::k11;
};

// Adds Date, Server, and whichever of Content-Length, Transfer-Encoding and Connection apply.
void append_http1_head(std::string& out, const ResponseHead& head, Http1Framing framing,
                       std::string_view date);
// A 1xx head, with nothing added.
void append_http1_interim_head(std::string& out, const ResponseHead& head);
void append_chunk_size(std::string& out, std::uint64_t bytes);

inline constexpr std::string_view kChunkEnd = "\r\n";
inline constexpr std::string_view kLastChunk = "0\r\n\r\n";

}  // namespace velocity
