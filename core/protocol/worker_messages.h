// What an instance and one of its workers say on their channel: one packet for a request or a
// batch of them, and one or more reports in answer to each. The responses travel in the ring.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/base/units.h"
#include "core/http/request.h"

namespace velocity {

// A larger body comes as a descriptor, to be read with pread from offset 0.
inline constexpr std::size_t kInlineBodyBytesMax = 64 * kKiB;
// A head, its target and host once more, paths and an inline body. It fits a default socket buffer.
inline constexpr std::size_t kRequestPacketBytesMax = 200 * kKiB;

// Once decoded, each view points into the packet and is followed there by a NUL.
struct ScriptRequest {
  std::uint32_t sequence = 0;  // Counts this worker's requests, from 1.
  std::uint64_t body_bytes = 0;
  bool has_body = false;  // The client framed one, even if it is empty.
  bool secure = false;
  bool by_cgi = false;
  std::uint16_t remote_port = 0;
  std::uint16_t server_port = 0;
  std::uint16_t site = 0;  // Among those of the application.
  std::string_view method;
  std::string_view target;    // REQUEST_URI; the query follows its first '?'.
  std::string_view protocol;  // "HTTP/1.1"
  std::string_view host;      // With its port, if the client sent one. Empty without a Host.
  std::string_view remote_address;
  std::string_view server_address;
  std::string_view document_root;  // No trailing slash.
  std::string_view script_name;    // Below the root, with a leading slash.
  std::string_view path_info;
  std::string_view alias_directory;  // Where the script lies, if not in the root,
  std::string_view aliased_name;     // and its name there.
  std::string_view rewritten_query;  // With its '?'. If not empty, it replaces the target's.
  std::string_view inline_body;
  std::string_view request_id;
  std::string_view variables;      // More for $_SERVER, from pack_field().
  std::string_view ini_values;     // Likewise, to be applied before those of .user.ini.
  std::string_view packed_fields;  // Set by decoding, for take_field().

  // Together they are the script's file.
  [[nodiscard]] std::string_view script_root() const {
    return aliased_name.empty() ? document_root : alias_directory;
  }
  [[nodiscard]] std::string_view name_in_root() const {
    return aliased_name.empty() ? script_name : aliased_name;
  }
};

// Replaces the content of `packet`. False when it would exceed kRequestPacketBytesMax.
[[nodiscard]] bool encode_script_request(const ScriptRequest& request,
                                         std::span<const Field> fields, std::string& packet);
// Removes the first request of a batch, in which they lie end to end.
std::string_view take_encoded_request(std::string_view& packet);
std::optional<ScriptRequest> decode_script_request(std::string_view packet);

// Appends one for take_field(). Neither name nor value may hold a NUL.
inline void pack_field(Field field, std::string& packed_fields) {
  packed_fields.append(field.name).append(1, '\0').append(field.value).append(1, '\0');
}
// Removes the next field, in the client's order. Name and value are each followed by a NUL.
std::optional<Field> take_field(std::string_view& packed_fields);

// A worker's first packet is control::Hello, bare. Every later one is a Report, followed by at
// most kReportTextBytesMax of text when it retires. A report that would say nothing but kScriptEnds
// may be left out by a worker that goes on to take its next request.
struct Report {
  enum Flag : std::uint32_t {
    kResponseEnds = 1U << 0,  // No output follows.
    kScriptEnds = 1U << 1,    // The next request may be sent. Never before kResponseEnds.
    kRetires = 1U << 2,       // The worker takes no further request, and exits.
    kNotes = 1U << 3,         // Alone, and followed by a list of notes.h.
    kFailed = 1U << 4,        // With kResponseEnds: a fatal error ended the script.
    kCounts = 1U << 5,        // Alone: the ring has new counts of connections.
  };

  std::uint32_t flags = 0;
  // The ring holds `head_bytes` of head at `offset`, and `body_bytes` directly after them.
  // A head is "200 OK\r\n" (the reason may be empty) and then "Name: value\r\n" lines. Any number
  // of 1xx heads, each in a report of its own, may come before the final one.
  std::uint32_t offset = 0;
  std::uint32_t head_bytes = 0;
  std::uint32_t body_bytes = 0;

  // A whole response this small is copied out at once, which frees the worker a turn sooner.
  [[nodiscard]] bool is_copied() const {
    return head_bytes > 0 && (flags & kResponseEnds) != 0 && body_bytes <= 2 * kKiB;
  }
};

inline constexpr std::size_t kReportTextBytesMax = 512;
inline constexpr std::size_t kScriptHeadBytesMax = 64 * kKiB;

}  // namespace velocity
