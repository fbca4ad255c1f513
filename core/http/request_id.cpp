#include "core/http/request_id.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <random>

#include "core/base/text.h"

namespace velocity {
namespace {

std::uint64_t random_word() {
  std::random_device device;
  return std::uniform_int_distribution<std::uint64_t>{}(device);
}

void put_hexadecimal(char* out, std::uint64_t word) {
  for (int shift = 60; shift >= 0; shift -= 4) *out++ = "0123456789abcdef"[(word >> shift) & 15];
}

}  // namespace

bool is_well_formed_request_id(std::string_view id) {
  const auto is_allowed = [](char c) {
    return (to_lower(c) >= 'a' && to_lower(c) <= 'z') || (c >= '0' && c <= '9') ||
           std::string_view{"-_.:+/=@"}.find(c) != std::string_view::npos;
  };
  return !id.empty() && id.size() <= kRequestIdBytesMax && std::ranges::all_of(id, is_allowed);
}

MadeRequestId make_request_id() {
  // An odd step visits every value once, and a large one makes neighbours easy to tell apart.
  constexpr std::uint64_t kStep = 0x9e3779b97f4a7c15;
  static const std::uint64_t process = random_word();
  static std::uint64_t position = random_word();
  position += kStep;

  MadeRequestId id{};
  put_hexadecimal(id.data(), position);
  put_hexadecimal(id.data() + id.size() / 2, process);
  return id;
}

std::string request_tag(std::string_view id) {
  return id.empty() ? std::string{} : fmt::format(" [request {}]", id);
}

}  // namespace velocity
