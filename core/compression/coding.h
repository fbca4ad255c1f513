// Content codings, and which of them a request accepts (RFC 9110, section 12.5.3).
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "core/http/request.h"

namespace velocity {

enum class Coding : std::uint8_t { kBrotli, kZstd, kGzip };

// The one that packs best comes first.
inline constexpr std::array kCodings{Coding::kBrotli, Coding::kZstd, Coding::kGzip};

constexpr std::string_view coding_name(Coding coding) {
  return std::array{"br", "zstd", "gzip"}[static_cast<std::size_t>(coding)];
}

constexpr std::string_view file_suffix(Coding coding) {
  return std::array{".br", ".zst", ".gz"}[static_cast<std::size_t>(coding)];
}

// One value for each coding.
template <class Value>
struct ByCoding {
  std::array<Value, kCodings.size()> values{};

  Value& operator[](Coding coding) { return values[static_cast<std::size_t>(coding)]; }
  const Value& operator[](Coding coding) const { return values[static_cast<std::size_t>(coding)]; }
};

// The codings that a client likes at least as much as the plain bytes, its favourite first.
class AcceptedCodings {
 public:
  AcceptedCodings() = default;
  explicit AcceptedCodings(const RequestHead& request);

  [[nodiscard]] bool empty() const { return count_ == 0; }
  [[nodiscard]] Coding best() const { return codings_.front(); }
  // For bytes that are compressed anew for each client.
  [[nodiscard]] Coding fastest() const { return favours_zstd_ ? Coding::kZstd : best(); }
  [[nodiscard]] const Coding* begin() const { return codings_.data(); }
  [[nodiscard]] const Coding* end() const { return codings_.data() + count_; }

 private:
  std::array<Coding, kCodings.size()> codings_{};
  std::uint8_t count_ = 0;
  bool favours_zstd_ = false;  // It names zstd, and likes no other better.
};

}  // namespace velocity
