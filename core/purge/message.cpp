#include "core/purge/message.h"

namespace velocity::cache {
namespace {

constexpr std::string_view kMessageVersion = "1";

}  // namespace

std::string encode_purge_message(const PurgeMessage& message) {
  std::string packet;
  const auto add_part = [&](std::string_view part) { packet.append(part).push_back('\0'); };
  const auto add_purge = [&](const Purge& purge) {
    packet.push_back(static_cast<char>('0' + static_cast<int>(purge.kind)));
    add_part(purge.text);
  };
  add_part(kMessageVersion);
  add_part(message.application);
  add_part(message.directory);
  const std::size_t head_bytes = packet.size();
  std::ranges::for_each(message.purges, add_purge);
  if (packet.size() > kPurgePacketBytesMax) {
    packet.resize(head_bytes);
    add_purge({});
  }
  return packet;
}

std::optional<PurgeMessage> decode_purge_message(std::string_view packet) {
  if (!packet.ends_with('\0') || take_until(packet, '\0') != kMessageVersion) return std::nullopt;
  PurgeMessage message;
  message.application = take_until(packet, '\0');
  message.directory = take_until(packet, '\0');
  while (!packet.empty()) {
    const std::string_view part = take_until(packet, '\0');
    const auto kind = parse_number<std::uint8_t>(part.substr(0, 1));
    if (!kind || *kind >= kPurgeKindNames.size()) return std::nullopt;
    message.purges.push_back({Purge::Kind{*kind}, std::string{part.substr(1)}});
    if (!message.purges.back().is_valid()) return std::nullopt;
  }
  return message;
}

}  // namespace velocity::cache
