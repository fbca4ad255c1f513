#include "php/connections/protocols/postgres.h"

#include <endian.h>

#include <cstring>
#include <utility>

#include "core/base/text.h"

namespace velocity {
namespace {

using namespace std::string_view_literals;

enum Message : char {
  kNotification = 'A',
  kCommandComplete = 'C',
  kBackendKey = 'K',
  kNotice = 'N',
  kQuery = 'Q',
  kParameterStatus = 'S',
  kReadyForQuery = 'Z',
};

constexpr std::size_t kMessageHeadBytes = 5;
constexpr std::string_view kAuthenticationOk = "R\0\0\0\10\0\0\0\0"sv;
constexpr std::string_view kIdle = "I";

// A length below the least becomes one that is too large.
std::size_t body_bytes_of(std::string_view head) {
  std::uint32_t length = 0;
  std::memcpy(&length, head.data() + 1, sizeof length);
  return be32toh(length) - sizeof length;
}

void add_message(PostgresSession::Messages& messages, Message type, std::string_view body) {
  const std::uint32_t length = htobe32(static_cast<std::uint32_t>(body.size() + 4));
  messages += type;
  messages += {reinterpret_cast<const char*>(&length), sizeof length};
  messages += body;
}

}  // namespace

PostgresSession::Parameter PostgresSession::take_parameter(std::string_view& rest) {
  const std::string_view name = take_until(rest, '\0');
  return {name, take_until(rest, '\0')};
}

void PostgresSession::add_parameter(const Parameter& parameter) {
  for (const std::string_view text : {parameter.name, parameter.value}) {
    parameters_ += text;
    parameters_ += '\0';
  }
}

void PostgresSession::set_parameter(const Parameter& parameter) {
  if (!parameters_.is_whole()) return;
  const Messages old = parameters_;
  parameters_ = "";
  for (std::string_view rest = old.view(); !rest.empty();) {
    if (const Parameter each = take_parameter(rest); each.name != parameter.name) {
      add_parameter(each);
    }
  }
  add_parameter(parameter);
}

bool PostgresSession::learn_startup(std::string_view received) {
  received.remove_prefix(std::min(received.size(), received.find(kAuthenticationOk)));
  while (received.size() >= kMessageHeadBytes) {
    const char type = received[0];
    std::string_view body = received.substr(kMessageHeadBytes, body_bytes_of(received));
    received.remove_prefix(kMessageHeadBytes + body.size());
    if (type == kReadyForQuery) return cancel_key_.is_whole() && parameters_.is_whole();
    if (type == kBackendKey) cancel_key_ = body;
    if (type == kParameterStatus) set_parameter(take_parameter(body));
  }
  return false;
}

PostgresSession::Messages PostgresSession::startup() const {
  Messages messages;
  messages += kAuthenticationOk;
  for (std::string_view rest = parameters_.view(); !rest.empty();) {
    const char* begin = rest.data();
    take_parameter(rest);
    add_message(messages, kParameterStatus, {begin, rest.data()});
  }
  if (!cancel_key_.view().empty()) add_message(messages, kBackendKey, cancel_key_.view());
  add_message(messages, kReadyForQuery, kIdle);
  return messages;
}

// DISCARD ALL refuses to run in a transaction, even in that of a query with two statements.
bool PostgresSession::begin_reset(ServerSocket& socket) {
  Messages messages;
  if (is_in_transaction_) add_message(messages, kQuery, "ROLLBACK\0"sv);
  add_message(messages, kQuery, "DISCARD ALL\0"sv);
  awaited_replies_ = std::exchange(is_in_transaction_, false) ? 2 : 1;
  return socket.send_all(messages.view());
}

bool PostgresSession::finish_reset(ReplyReader& replies) {
  bool has_discarded = false;
  while (awaited_replies_ > 0) {
    const auto head = replies.take(kMessageHeadBytes);
    if (!head) return false;
    const char type = head->front();
    auto body = replies.take(body_bytes_of(*head));
    if (!body) return false;
    switch (type) {
      case kNotice:
      case kNotification: break;
      case kParameterStatus: set_parameter(take_parameter(*body)); break;
      case kCommandComplete: has_discarded = body == "DISCARD ALL\0"sv; break;
      case kReadyForQuery:
        if (body != kIdle) return false;
        --awaited_replies_;
        break;
      default: return false;
    }
  }
  return has_discarded && parameters_.is_whole() && startup().is_whole();
}

}  // namespace velocity
