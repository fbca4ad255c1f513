#include "php/connections/protocols/redis.h"

#include <algorithm>

namespace velocity {
namespace {

constexpr std::string_view kLineTypes = "+-:_,#(";
constexpr std::string_view kBlobTypes = "$!=";
constexpr std::string_view kAggregateTypes = "*~%";
constexpr std::uint64_t kLengthMax = std::uint64_t{1} << 32;

bool is_among(char type, std::string_view types) {
  return types.find(type) != std::string_view::npos;
}

}  // namespace

void RespCounter::add(std::string_view bytes) {
  while (!bytes.empty() && state_ != State::kLost) {
    std::size_t used = 1;
    if (state_ == State::kType) {
      on_type(bytes[0]);
    } else if (state_ == State::kLength) {
      on_length(bytes[0]);
    } else if (state_ == State::kBlob) {
      used = std::min<std::uint64_t>(length_, bytes.size());
      length_ -= used;
      if (length_ == 0) on_value_end();
    } else if (bytes[0] == '\n') {
      on_value_end();
    }
    bytes.remove_prefix(used);
  }
}

std::optional<std::uint64_t> RespCounter::count() const {
  if (state_ != State::kType || missing_values_ > 0) return std::nullopt;
  return count_;
}

void RespCounter::on_type(char type) {
  missing_values_ = std::max<std::uint64_t>(missing_values_, 1);
  type_ = type;
  is_null_ = false;
  length_ = 0;
  const bool has_length = is_among(type, kBlobTypes) || is_among(type, kAggregateTypes);
  state_ = has_length ? State::kLength : is_among(type, kLineTypes) ? State::kLine : State::kLost;
}

void RespCounter::on_length(char digit) {
  if (digit == '\n') {
    on_length_end();
  } else if (digit == '-') {
    is_null_ = true;
  } else if (digit >= '0' && digit <= '9' && length_ < kLengthMax) {
    length_ = length_ * 10 + (digit - '0');
  } else if (digit != '\r') {
    state_ = State::kLost;
  }
}

void RespCounter::on_length_end() {
  if (is_null_) return on_value_end();
  if (is_among(type_, kBlobTypes)) {
    length_ += 2;  // Its CRLF.
    state_ = State::kBlob;
    return;
  }
  missing_values_ += type_ == '%' ? 2 * length_ : length_;
  on_value_end();
}

void RespCounter::on_value_end() {
  state_ = State::kType;
  if (--missing_values_ == 0) ++count_;
}

void RedisSession::on_received(std::string_view bytes) {
  replies_.add(bytes);
  const auto asked = commands_.count();
  if (asked && replies_.count() > asked) has_had_unasked_reply_ = true;
}

// It also drops the login, so that the server checks the next client's password itself.
bool RedisSession::begin_reset(ServerSocket& socket) {
  const auto asked = commands_.count();
  return asked && asked == replies_.count() && !has_had_unasked_reply_ &&
         socket.send_all("*1\r\n$5\r\nRESET\r\n");
}

bool RedisSession::finish_reset(ReplyReader& replies) {
  constexpr std::string_view kReply = "+RESET\r\n";
  // By the first byte, since another reply may be shorter.
  return replies.take(1) == kReply.substr(0, 1) &&
         replies.take(kReply.size() - 1) == kReply.substr(1);
}

}  // namespace velocity
