// Follows a handshake from the outside, to work out the keys and record numbers that OpenSSL keeps
// to itself, and that the kernel or a RecordLayer needs.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

struct ssl_st;

namespace velocity::tls {

enum class Direction : std::uint8_t { kSend, kReceive };
enum class Cipher : std::uint8_t { kAes128Gcm, kAes256Gcm, kChaCha20Poly1305 };

inline constexpr std::size_t kNonceBytes = 12;

// Wipes itself.
struct Secret {
  std::array<unsigned char, 96> bytes{};
  std::size_t size = 0;

  ~Secret();
  void assign(std::span<const unsigned char> from);
  // From a line of a key log: a label, the client's random, and the secret.
  void assign_from_key_log(std::string_view line);
};

struct TrafficKeys {
  std::uint16_t version = 0;  // As on the wire.
  Cipher cipher = Cipher::kAes128Gcm;
  Secret key;
  Secret iv;  // 12 bytes, or the 4 fixed ones for GCM in TLS 1.2.
  std::uint64_t next_record = 0;
};

// What TLS 1.3 derives the keys of one direction from.
struct TrafficSecret {
  Cipher cipher = Cipher::kAes128Gcm;
  Secret secret;
  std::uint64_t next_record = 0;

  [[nodiscard]] std::optional<TrafficKeys> derive_keys() const;
  // Becomes the secret that follows a key update.
  [[nodiscard]] bool update();
};

// Nothing where only OpenSSL can carry on.
std::optional<Cipher> cipher_to_take_over(const ssl_st& ssl);
std::optional<TrafficKeys> derive_tls12_keys(const ssl_st& ssl, Direction direction,
                                             std::uint64_t next_record);

// For a server's connection.
class KeyTracker {
 public:
  void on_received(std::size_t bytes) { bytes_to_record_end_ -= static_cast<std::int64_t>(bytes); }
  void on_record(Direction direction, std::span<const unsigned char> header);
  void on_key_log(std::string_view line);

  // Both give nothing where only OpenSSL can carry on with that direction.
  [[nodiscard]] std::optional<TrafficKeys> tls12_keys(const ssl_st& ssl, Direction direction) const;
  // Only just after the handshake, since it follows no key update.
  [[nodiscard]] std::optional<TrafficSecret> tls13_secret(const ssl_st& ssl,
                                                          Direction direction) const;

 private:
  [[nodiscard]] bool is_in_record(Direction direction) const {
    return direction == Direction::kReceive && bytes_to_record_end_ != 0;
  }

  std::array<Secret, 2> secrets_;           // TLS 1.3 only, by direction.
  std::array<std::uint64_t, 2> records_{};  // Under the present key, by direction.
  std::int64_t bytes_to_record_end_ = 0;    // Of input.
};

}  // namespace velocity::tls
