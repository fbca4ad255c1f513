#include "core/base/address_range.h"

#include <arpa/inet.h>

#include <algorithm>
#include <charconv>

#include "core/base/text.h"

namespace velocity {
namespace {

constexpr std::string_view kUnixClients = "unix:";
constexpr unsigned kAddressBits = 128;
constexpr unsigned kMappedPrefixBits = 96;

AddressBytes leading_bits(AddressBytes address, unsigned bits) {
  for (std::uint8_t& byte : address) {
    const unsigned kept = std::min(bits, 8U);
    byte &= static_cast<std::uint8_t>(0xFF00U >> kept);
    bits -= kept;
  }
  return address;
}

}  // namespace

std::optional<AddressBytes> parse_address(std::string_view text) {
  std::array<char, INET6_ADDRSTRLEN> terminated{};
  if (text.size() >= terminated.size() || text.find('\0') != std::string_view::npos) return {};
  text.copy(terminated.data(), text.size());
  AddressBytes bytes{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xFF, 0xFF};
  if (::inet_pton(AF_INET, terminated.data(), &bytes[kMappedPrefixBits / 8]) == 1) return bytes;
  if (::inet_pton(AF_INET6, terminated.data(), bytes.data()) == 1) return bytes;
  return {};
}

std::string network_of(std::string_view address) {
  constexpr AddressBytes kMappedPrefix{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xFF, 0xFF};
  constexpr unsigned kClientPrefixBits = 64;
  const auto bytes = parse_address(address);
  if (!bytes) return std::string{address};
  if (leading_bits(*bytes, kMappedPrefixBits) == kMappedPrefix)
    return {bytes->begin() + kMappedPrefixBits / 8, bytes->end()};
  return {bytes->begin(), bytes->begin() + kClientPrefixBits / 8};
}

std::optional<AddressRange> AddressRange::parse(std::string_view text) {
  AddressRange range;
  range.text_ = text;
  if (text == kUnixClients) return range;

  const bool has_prefix = text.find('/') != std::string_view::npos;
  const std::string_view address = take_until(text, '/');
  const auto bytes = parse_address(address);
  if (!bytes) return {};
  const unsigned implied = address.find(':') == std::string_view::npos ? kMappedPrefixBits : 0;
  unsigned bits = kAddressBits - implied;
  if (has_prefix) {
    const auto [end, error] = std::from_chars(text.begin(), text.end(), bits);
    if (error != std::errc{} || end != text.end() || bits > kAddressBits - implied) return {};
  }
  range.prefix_bits_ = implied + bits;
  range.first_ = leading_bits(*bytes, range.prefix_bits_);
  return range;
}

bool AddressRange::contains(std::string_view address) const {
  if (!first_) return address.starts_with(kUnixClients);
  const auto bytes = parse_address(address);
  return bytes && leading_bits(*bytes, prefix_bits_) == *first_;
}

bool any_contains(std::span<const AddressRange> ranges, std::string_view address) {
  return std::ranges::any_of(ranges,
                             [&](const AddressRange& range) { return range.contains(address); });
}

}  // namespace velocity
