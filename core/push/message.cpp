#include "core/push/message.h"

#include <sys/random.h>

#include <array>
#include <cstdlib>

#include "core/http/syntax.h"
#include "core/push/limits.h"

namespace velocity::push {
namespace {

// The bytes are the version, the flags, and then texts, each after its length: the data, the event,
// the id, the retry time in digits, the socket, the user, and all the targets.
constexpr char kMessageVersion = 1;
constexpr char kIsPrivate = 1;
constexpr char kIsClientEvent = 2;
constexpr std::size_t kLengthBytes = 3;  // The lowest first.
constexpr std::size_t kFixedTexts = 6;

constexpr std::string_view kIdPrefix = "urn:uuid:";

void put_text(std::string& bytes, std::string_view text) {
  for (std::size_t i = 0; i < kLengthBytes; ++i) bytes += static_cast<char>(text.size() >> (8 * i));
  bytes += text;
}

std::optional<std::string_view> take_text(std::string_view& bytes) {
  if (bytes.size() < kLengthBytes) return std::nullopt;
  std::size_t length = 0;
  for (std::size_t i = 0; i < kLengthBytes; ++i)
    length |= std::size_t{static_cast<unsigned char>(bytes[i])} << (8 * i);
  if (length > bytes.size() - kLengthBytes) return std::nullopt;
  const std::string_view text = bytes.substr(kLengthBytes, length);
  bytes.remove_prefix(kLengthBytes + length);
  return text;
}

tl::unexpected<Error> too_large(std::string_view what, std::size_t bytes_max) {
  return fail(Error{fmt::format("{} more than {} KB", what, bytes_max / kKiB), EMSGSIZE});
}

}  // namespace

Result<> check_message(const Message& message) {
  const auto& [targets, data, event, id, is_private, retry_ms, except_socket, user_id, is_client] =
      message;
  if (targets.empty()) return fail("the message names no topic or channel");
  if (targets.size() > kTargetsMax)
    return fail("the message names more than {} topics or channels", kTargetsMax);
  if (data.size() > kDataBytesMax) return too_large("the message's data is", kDataBytesMax);

  std::size_t all_names = 0;
  std::size_t longest_name = 0;
  const auto measure = [&](std::string_view name) {
    all_names += name.size();
    longest_name = std::max(longest_name, name.size());
  };
  std::ranges::for_each(targets, measure);
  std::ranges::for_each(std::array{event, id, except_socket, user_id}, measure);
  if (longest_name > kNameBytesMax)
    return too_large("a topic, a channel, an id or an event's name is", kNameBytesMax);
  // The rest of a record is for the lengths.
  constexpr std::size_t kAllNamesBytesMax = kRecordBytesMax - kDataBytesMax - kKiB;
  if (all_names > kAllNamesBytesMax)
    return too_large("the message's topics are together", kAllNamesBytesMax);

  if (std::ranges::any_of(targets, &std::string_view::empty))
    return fail("a topic or channel is empty");
  if (std::ranges::any_of(event, is_control) || std::ranges::any_of(id, is_control))
    return fail("the id or the event's name has a control character");
  if (id.starts_with('#') || id == kEarliestId)
    return fail(R"(the id is "{}" or starts with "#", which are reserved)", kEarliestId);
  return {};
}

std::string encode_message(const Message& message) {
  std::string bytes{kMessageVersion,
                    static_cast<char>((message.is_private ? kIsPrivate : 0) |
                                      (message.is_client_event ? kIsClientEvent : 0))};
  put_text(bytes, message.data);
  put_text(bytes, message.event);
  put_text(bytes, message.id);
  put_text(bytes, message.retry_ms ? std::to_string(*message.retry_ms) : "");
  put_text(bytes, message.except_socket);
  put_text(bytes, message.user_id);
  for (const std::string_view target : message.targets) put_text(bytes, target);
  return bytes;
}

std::optional<Message> decode_message(std::string_view bytes) {
  if (bytes.size() < 2 || bytes[0] != kMessageVersion) return std::nullopt;
  const char flags = bytes[1];
  bytes.remove_prefix(2);

  std::array<std::string_view, kFixedTexts> texts;
  for (std::string_view& place : texts) {
    const auto text = take_text(bytes);
    if (!text) return std::nullopt;
    place = *text;
  }
  const auto [data, event, id, retry, except_socket, user_id] = texts;
  Message message{.data = data,
                  .event = event,
                  .id = id,
                  .is_private = (flags & kIsPrivate) != 0,
                  .retry_ms = parse_number<std::uint32_t>(retry),
                  .except_socket = except_socket,
                  .user_id = user_id,
                  .is_client_event = (flags & kIsClientEvent) != 0};
  while (!bytes.empty() && message.targets.size() <= kTargetsMax) {
    const auto target = take_text(bytes);
    if (!target) return std::nullopt;
    message.targets.push_back(*target);
  }
  if (!check_message(message)) return std::nullopt;
  return message;
}

// RFC 9562, section 5.7. The kernel is asked each time, since a rewind would repeat a generator.
std::string make_message_id() {
  std::array<std::uint64_t, 2> random{};
  while (::getrandom(random.data(), sizeof random, 0) < 0) {
    if (errno != EINTR) std::abort();
  }
  const std::uint64_t now = unix_ms_now();
  return fmt::format("{}{:08x}-{:04x}-7{:03x}-{:04x}-{:012x}", kIdPrefix, now >> 16, now & 0xffff,
                     random[0] & 0xfff, 0x8000 | random[0] >> 50, random[1] >> 16);
}

std::optional<std::uint64_t> time_of_message_id(std::string_view id) {
  if (!id.starts_with(kIdPrefix)) return std::nullopt;
  id.remove_prefix(kIdPrefix.size());
  const auto high = parse_number<std::uint64_t>(take_until(id, '-'), 16);
  const auto low = parse_number<std::uint64_t>(take_until(id, '-'), 16);
  if (!high || !low || !id.starts_with('7')) return std::nullopt;
  return *high << 16 | *low;
}

}  // namespace velocity::push
