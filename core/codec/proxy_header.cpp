#include "core/codec/proxy_header.h"

#include "core/base/address_range.h"
#include "core/base/text.h"
#include "core/codec/forwarded.h"

namespace velocity {
namespace {

using namespace std::string_view_literals;
using ParsedProxyHeader = Result<std::optional<ProxyHeader>>;

constexpr std::string_view kTextSignature = "PROXY ";
constexpr std::size_t kTextBytesMax = 107;

constexpr std::string_view kBinarySignature = "\r\n\r\n\0\r\nQUIT\n"sv;
constexpr std::size_t kBinaryFixedBytes = 16;
// With the version in their upper half.
constexpr std::uint8_t kLocalCommand = 0x20;
constexpr std::uint8_t kProxyCommand = 0x21;
constexpr std::uint8_t kTcp4 = 0x11;
constexpr std::uint8_t kTcp6 = 0x21;
constexpr std::uint8_t kTlsExtension = 0x20;
constexpr std::uint8_t kClientUsedTls = 0x01;

std::optional<ProxyHeader::End> read_text_end(std::string_view address, std::string_view port,
                                              bool is_ipv6) {
  const std::optional<AddressBytes> bytes = parse_address(address);
  const auto number = parse_number<std::uint16_t>(port);
  if (!bytes || !number || (address.find(':') != std::string_view::npos) != is_ipv6) {
    return std::nullopt;
  }
  return ProxyHeader::End{spell_address(*bytes), *number};
}

ParsedProxyHeader parse_text_header(std::string_view bytes) {
  const std::size_t end = bytes.substr(0, kTextBytesMax).find("\r\n");
  if (end == std::string_view::npos) {
    if (bytes.size() < kTextBytesMax) return std::nullopt;
    return fail("its line has no end within {} bytes", kTextBytesMax);
  }
  ProxyHeader header{.size = end + 2};
  std::string_view words = bytes.substr(0, end).substr(kTextSignature.size());
  const std::string_view protocol = take_until(words, ' ');
  if (protocol == "UNKNOWN") return header;
  if (protocol != "TCP4" && protocol != "TCP6") return fail("its protocol is not TCP4 or TCP6");

  const std::string_view client_address = take_until(words, ' ');
  const std::string_view server_address = take_until(words, ' ');
  const std::string_view client_port = take_until(words, ' ');
  auto client = read_text_end(client_address, client_port, protocol == "TCP6");
  auto server = read_text_end(server_address, words, protocol == "TCP6");
  if (!client || !server) return fail("an address or a port in it is malformed");
  header.client = std::move(*client);
  header.server = std::move(*server);
  return header;
}

// The callers of these three have checked the length.

std::uint8_t take_byte(std::string_view& bytes) {
  const auto byte = static_cast<std::uint8_t>(bytes.front());
  bytes.remove_prefix(1);
  return byte;
}

std::uint16_t take_two_bytes(std::string_view& bytes) {
  const unsigned high = take_byte(bytes);
  return static_cast<std::uint16_t>(high << 8U | take_byte(bytes));
}

std::string take_address(std::string_view& bytes, std::size_t size) {
  AddressBytes address{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};
  for (std::uint8_t& byte : std::span{address}.last(size)) byte = take_byte(bytes);
  return spell_address(address);
}

Result<> read_extensions(std::string_view bytes, ProxyHeader& header) {
  while (!bytes.empty()) {
    if (bytes.size() < 3) return fail("an extension in it is cut short");
    const std::uint8_t type = take_byte(bytes);
    const std::size_t size = take_two_bytes(bytes);
    if (bytes.size() < size) return fail("an extension in it is cut short");
    if (type == kTlsExtension && size > 0) header.secure = (bytes.front() & kClientUsedTls) != 0;
    bytes.remove_prefix(size);
  }
  return {};
}

ParsedProxyHeader parse_binary_header(std::string_view bytes) {
  if (bytes.size() < kBinaryFixedBytes) return std::nullopt;
  bytes.remove_prefix(kBinarySignature.size());
  const std::uint8_t command = take_byte(bytes);
  const std::uint8_t protocol = take_byte(bytes);
  const std::size_t length = take_two_bytes(bytes);
  ProxyHeader header{.size = kBinaryFixedBytes + length};
  if (command != kLocalCommand && command != kProxyCommand) {
    return fail("its version or its command is unknown");
  }
  if (header.size > kProxyHeaderBytesMax) return fail("it is over 16 KB");
  if (bytes.size() < length) return std::nullopt;
  if (command == kLocalCommand || (protocol != kTcp4 && protocol != kTcp6)) return header;

  bytes = bytes.substr(0, length);
  const std::size_t address_bytes = protocol == kTcp4 ? 4 : 16;
  if (bytes.size() < 2 * (address_bytes + 2)) return fail("its addresses are cut short");
  header.client.address = take_address(bytes, address_bytes);
  header.server.address = take_address(bytes, address_bytes);
  header.client.port = take_two_bytes(bytes);
  header.server.port = take_two_bytes(bytes);
  if (auto read = read_extensions(bytes, header); !read) return fail(read.error());
  return header;
}

}  // namespace

Result<std::optional<ProxyHeader>> parse_proxy_header(std::string_view bytes) {
  if (bytes.starts_with(kTextSignature)) return parse_text_header(bytes);
  if (bytes.starts_with(kBinarySignature)) return parse_binary_header(bytes);
  if (kTextSignature.starts_with(bytes) || kBinarySignature.starts_with(bytes)) return std::nullopt;
  return fail("it is missing");
}

}  // namespace velocity
