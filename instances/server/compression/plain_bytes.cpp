#include "instances/server/compression/plain_bytes.h"

#include <unistd.h>

#include "core/compression/decoder.h"

namespace velocity {
namespace {

constexpr std::uint64_t kReadBytesMax = 256 * kKiB;

// May be short. What lies in a file is read into `buffer`.
std::string_view read_at(const FileContent& content, std::uint64_t offset, std::size_t length,
                         std::string& buffer) {
  if (!content.file) return std::string_view{content.bytes}.substr(offset, length);
  buffer.resize(length);
  const ssize_t got =
      ::pread(content.file.borrow(), buffer.data(), length, static_cast<off_t>(offset));
  return {buffer.data(), static_cast<std::size_t>(std::max<ssize_t>(got, 0))};
}

}  // namespace

bool PlainBytes::read(const std::function<bool(std::string_view)>& take) const {
  std::string buffer;
  for (std::uint64_t offset = 0; offset < size;) {
    const auto piece = read_at(*content, offset, std::min(kReadBytesMax, size - offset), buffer);
    if (piece.empty() || !take(piece)) return false;
    offset += piece.size();
  }
  return true;
}

std::optional<std::string> PlainBytes::compress(Coding coding) const {
  const auto encoder = Encoder::create(coding, Encoder::Effort::kThorough, size);
  std::string coded;
  std::uint64_t left = size;
  const bool is_worthwhile = read([&](std::string_view piece) {
    left -= piece.size();
    encoder->encode(piece, left > 0 ? Encoder::Then::kContinue : Encoder::Then::kFinish, coded);
    return coded.size() < std::min(size, kVariantBytesMax);
  });
  if (!is_worthwhile || coded.empty()) return std::nullopt;
  coded.shrink_to_fit();
  return coded;
}

bool PlainBytes::are_decoded_from(Coding coding, std::string_view coded) const {
  std::string buffer;
  std::uint64_t offset = 0;
  const auto is_next = [&](std::string_view piece) {
    if (piece != read_at(*content, offset, piece.size(), buffer)) return false;
    offset += piece.size();
    return true;
  };
  return decode(coding, coded, is_next) && offset == size;
}

}  // namespace velocity
