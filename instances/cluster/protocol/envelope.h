// What the servers of a cluster say to each other, as the bytes of one message on a Redis channel.
//
// It begins with "VC" and the format's version, which no later version may move. Numbers are
// little-endian, and a text has its length in four bytes before it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>

#include "core/base/result.h"
#include "core/purge/purge.h"
#include "core/push/record.h"

namespace velocity::cluster {

// Raise it with any change here, or to what the bytes of a record mean.
inline constexpr std::uint8_t kFormatVersion = 1;

// It is not numbered: its envelope has the number of the last that was sent.
struct Heartbeat {
  std::uint64_t sent_at_ns = 0;  // On its sender's Clock.
  bool wants_answer = false;
};

// The sender's last word. All that it had to send has come before.
struct Goodbye {};

// That server is to announce its presence again.
struct AskToAnnounce {
  std::uint64_t server = 0;
};

// The sender has dropped purges or records before this.
struct Loss {
  std::string_view application;  // Empty for any.
};

struct SharedPurges {
  std::string_view application;
  cache::Purges purges;
};

// Its origin's server is the sender.
struct SharedRecord {
  std::string_view application;
  std::uint64_t key_digest = 0;
  push::Record record;
};

struct Envelope {
  // Their indexes are in the format.
  using Body = std::variant<Heartbeat, Goodbye, AskToAnnounce, Loss, SharedPurges, SharedRecord>;

  std::uint64_t server = 0;  // The sender, and never 0.
  std::uint64_t number = 0;  // One more than that of its envelope before.
  Body body;
};

std::string encode_envelope(const Envelope& envelope);
void set_envelope_number(std::string& bytes, std::uint64_t number);

enum class Unreadable { kOtherVersion, kMalformed };

// The envelope's views point into `bytes`, and its purges are valid.
tl::expected<Envelope, Unreadable> decode_envelope(std::string_view bytes);

}  // namespace velocity::cluster
