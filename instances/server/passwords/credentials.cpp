#include "instances/server/passwords/credentials.h"

#include <openssl/evp.h>

#include "core/http/authorization.h"
#include "core/http/syntax.h"

namespace velocity {

std::optional<std::string> decode_base64(std::string_view text) {
  while (text.ends_with('=')) text.remove_suffix(1);
  const auto is_base64 = [](char c) { return is_letter(c) || is_digit(c) || is_one_of(c, "+/"); };
  if (text.size() % 4 == 1 || !std::ranges::all_of(text, is_base64)) return std::nullopt;

  std::string padded{text};
  padded.resize((text.size() + 3) / 4 * 4, '=');
  std::string decoded(padded.size(), '\0');
  if (EVP_DecodeBlock(reinterpret_cast<unsigned char*>(decoded.data()),
                      reinterpret_cast<const unsigned char*>(padded.data()),
                      static_cast<int>(padded.size())) < 0) {
    return std::nullopt;
  }
  decoded.resize(text.size() * 3 / 4);
  return decoded;
}

std::optional<Credentials> basic_credentials(const RequestHead& request) {
  const auto encoded = find_credentials(request, "Basic");
  if (!encoded) return std::nullopt;
  const std::string pair = decode_base64(*encoded).value_or("");
  const std::size_t colon = pair.find(':');
  if (colon == std::string::npos) return std::nullopt;
  return Credentials{pair.substr(0, colon), pair.substr(colon + 1)};
}

std::string basic_challenge(std::string_view realm) {
  std::string challenge = "Basic realm=\"";
  for (const char c : realm) {
    if (is_one_of(c, "\"\\")) challenge += '\\';
    challenge += is_control(c) ? ' ' : c;
  }
  return challenge + '"';
}

}  // namespace velocity
