// How velocity_publish() hands a message to the supervisor, on the socket for scripts.
//
// A packet is parts that each end in a NUL: its kind, the application, the directory, the host and
// the face. The message follows, which the supervisor appends to the log without reading it.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/push/limits.h"

namespace velocity::push {

inline constexpr std::size_t kPublicationBytesMax = kRecordBytesMax + 16 * kKiB;

// It owns none of its text.
struct Publication {
  enum class Face : char { kMercure = 'm', kPusher = 'p', kEither = 'e' };

  std::string_view application;
  std::string_view directory;  // As for a purge, without an application.
  std::string_view host;       // Empty for the application's first site.
  Face face = Face::kEither;
  std::string_view message;

  bool operator==(const Publication&) const = default;
};

std::string encode_publication(const Publication& publication);
// Nothing for any other packet.
std::optional<Publication> decode_publication(std::string_view packet);

}  // namespace velocity::push
