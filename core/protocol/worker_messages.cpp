#include "core/protocol/worker_messages.h"

#include <array>
#include <cstring>

#include "core/base/text.h"
#include "core/system/packets.h"

namespace velocity {
namespace {

constexpr std::array kTexts{
    &ScriptRequest::method,        &ScriptRequest::target,         &ScriptRequest::protocol,
    &ScriptRequest::host,          &ScriptRequest::remote_address, &ScriptRequest::server_address,
    &ScriptRequest::document_root, &ScriptRequest::script_name,    &ScriptRequest::path_info,
    &ScriptRequest::inline_body,   &ScriptRequest::request_id,     &ScriptRequest::rewritten_query,
    &ScriptRequest::variables,     &ScriptRequest::ini_values,     &ScriptRequest::alias_directory,
    &ScriptRequest::aliased_name};

// The texts follow it in the order above, and the fields fill the rest.
struct Prefix {
  std::uint64_t encoded_bytes;
  std::uint64_t body_bytes;
  std::uint32_t sequence;
  std::uint16_t remote_port;
  std::uint16_t server_port;
  std::uint16_t has_body;
  std::uint8_t secure;
  std::uint8_t by_cgi;
  std::uint32_t site;
  std::array<std::uint32_t, kTexts.size()> text_bytes;
};
static_assert(std::has_unique_object_representations_v<Prefix>, "padding would leak memory");

char* put_terminated(char* out, std::string_view text) {
  out += text.copy(out, text.size());
  *out = '\0';
  return out + 1;
}

}  // namespace

bool encode_script_request(const ScriptRequest& request, std::span<const Field> fields,
                           std::string& packet) {
  Prefix prefix{0,
                request.body_bytes,
                request.sequence,
                request.remote_port,
                request.server_port,
                request.has_body,
                request.secure,
                request.by_cgi,
                request.site};
  std::size_t bytes = sizeof prefix;
  for (std::size_t i = 0; i < kTexts.size(); ++i) {
    prefix.text_bytes[i] = static_cast<std::uint32_t>((request.*kTexts[i]).size());
    bytes += (request.*kTexts[i]).size() + 1;
  }
  for (const Field& field : fields) bytes += field.name.size() + field.value.size() + 2;
  if (bytes > kRequestPacketBytesMax) return false;

  prefix.encoded_bytes = bytes;
  packet.resize(bytes);
  char* out = packet.data() + bytes_of(prefix).copy(packet.data(), sizeof prefix);
  for (const auto text : kTexts) out = put_terminated(out, request.*text);
  for (const Field& field : fields) {
    out = put_terminated(put_terminated(out, field.name), field.value);
  }
  return true;
}

std::string_view take_encoded_request(std::string_view& packet) {
  std::uint64_t bytes = 0;
  packet.copy(reinterpret_cast<char*>(&bytes), sizeof bytes);
  const std::string_view first = packet.substr(0, bytes);
  packet.remove_prefix(first.size());
  return first;
}

std::optional<ScriptRequest> decode_script_request(std::string_view packet) {
  Prefix prefix{};
  if (packet.size() < sizeof prefix || packet.back() != '\0') return std::nullopt;
  std::memcpy(&prefix, packet.data(), sizeof prefix);
  packet.remove_prefix(sizeof prefix);

  ScriptRequest request{.sequence = prefix.sequence,
                        .body_bytes = prefix.body_bytes,
                        .has_body = prefix.has_body != 0,
                        .secure = prefix.secure != 0,
                        .by_cgi = prefix.by_cgi != 0,
                        .remote_port = prefix.remote_port,
                        .server_port = prefix.server_port,
                        .site = static_cast<std::uint16_t>(prefix.site)};
  for (std::size_t i = 0; i < kTexts.size(); ++i) {
    const std::size_t bytes = prefix.text_bytes[i];
    if (bytes >= packet.size() || packet[bytes] != '\0') return std::nullopt;
    request.*kTexts[i] = packet.substr(0, bytes);
    packet.remove_prefix(bytes + 1);
  }
  request.packed_fields = packet;
  return request;
}

std::optional<Field> take_field(std::string_view& packed_fields) {
  const std::string_view name = take_until(packed_fields, '\0');
  if (packed_fields.empty()) return std::nullopt;
  return Field{name, take_until(packed_fields, '\0')};
}

}  // namespace velocity
