// IP addresses and CIDR ranges. An IPv4 address is held in its IPv6-mapped form.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace velocity {

using AddressBytes = std::array<std::uint8_t, 16>;

// A bare address, with no brackets, port or zone.
std::optional<AddressBytes> parse_address(std::string_view text);

// What tells one client from another, as bytes. An IPv6 client has a whole /64 to choose from.
// `address` is as in an Endpoint.
std::string network_of(std::string_view address);

class AddressRange {
 public:
  // "10.0.0.0/8", "::1", or "unix:" for the clients of a Unix socket.
  static std::optional<AddressRange> parse(std::string_view text);

  // `address` is as in an Endpoint.
  [[nodiscard]] bool contains(std::string_view address) const;
  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string text_;
  std::optional<AddressBytes> first_;  // None for "unix:".
  unsigned prefix_bits_ = 0;
};

bool any_contains(std::span<const AddressRange> ranges, std::string_view address);

}  // namespace velocity
