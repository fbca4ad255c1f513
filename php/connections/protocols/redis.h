// What a worker knows of a session on Redis, and how it makes that session new again.
//
// No client says whether it still awaits a reply, so the traffic is counted. A RESET must not wait
// behind a BLPOP, which would take an element that nobody reads.
#pragma once

#include <cstdint>

#include "php/connections/protocols/server_socket.h"

namespace velocity {

// Finds where the values of RESP2 and RESP3 end, in bytes that come in any pieces.
class RespCounter {
 public:
  void add(std::string_view bytes);

  // Whole values at the top level. Nothing in the middle of one, and after anything that is no
  // plain value, such as an inline command or a push.
  [[nodiscard]] std::optional<std::uint64_t> count() const;

 private:
  enum class State { kType, kLength, kLine, kBlob, kLost };

  void on_type(char type);
  void on_length(char digit);
  void on_length_end();
  void on_value_end();

  State state_ = State::kType;
  char type_ = 0;
  bool is_null_ = false;
  std::uint64_t length_ = 0;
  std::uint64_t missing_values_ = 0;  // Of the one at the top level.
  std::uint64_t count_ = 0;
};

class RedisSession {
 public:
  static constexpr std::string_view kGoodbye{};

  void on_sent(std::string_view bytes) { commands_.add(bytes); }
  void on_received(std::string_view bytes);

  [[nodiscard]] bool begin_reset(ServerSocket& socket);
  [[nodiscard]] static bool finish_reset(ReplyReader& replies);

 private:
  RespCounter commands_;
  RespCounter replies_;
  bool has_had_unasked_reply_ = false;  // As a subscriber has.
};

}  // namespace velocity
