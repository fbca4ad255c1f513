#include "core/settings/redis_url.h"

#include <arpa/inet.h>

#include <cctype>

#include "core/base/text.h"
#include "core/http/authority.h"

namespace velocity {
namespace {

constexpr std::size_t kRedisUrlBytesMax = 4096;
constexpr std::size_t kRedisHostBytesMax = 253;

std::optional<std::string> decode_userinfo(std::string_view text) {
  std::string decoded;
  for (std::size_t i = 0; i < text.size(); ++i) {
    auto byte = static_cast<unsigned char>(text[i]);
    if (byte == '%') {
      const char* digits = text.data() + i + 1;
      if (i + 2 >= text.size() || std::from_chars(digits, digits + 2, byte, 16).ptr != digits + 2)
        return std::nullopt;
      i += 2;
    }
    decoded.push_back(static_cast<char>(byte));
  }
  return decoded;
}

std::optional<std::string> read_redis_host(std::string_view host) {
  if (host.starts_with('[') && host.ends_with(']')) {
    std::string bare{host.substr(1, host.size() - 2)};
    in6_addr ignored{};
    if (::inet_pton(AF_INET6, bare.c_str(), &ignored) != 1) return std::nullopt;
    return bare;
  }
  const bool is_name = std::ranges::all_of(
      host, [](unsigned char c) { return std::isalnum(c) || c == '.' || c == '-' || c == '_'; });
  if (!is_name || host.empty() || host.size() > kRedisHostBytesMax) return std::nullopt;
  return std::string{host};
}

}  // namespace

Result<RedisUrl> RedisUrl::parse(std::string_view text) {
  RedisUrl url{.secure = starts_with_ignoring_case(text, "rediss://")};
  if (!url.secure && !starts_with_ignoring_case(text, "redis://"))
    return fail("the URL does not start with redis:// or rediss://");
  if (text.size() > kRedisUrlBytesMax)
    return fail("the URL is longer than {} bytes", kRedisUrlBytesMax);
  text.remove_prefix(text.find("//") + 2);

  // At the last one, since generated passwords are pasted in with any / or @ that they have.
  if (const std::size_t at = text.rfind('@'); at != std::string_view::npos) {
    std::string_view userinfo = text.substr(0, at);
    text.remove_prefix(at + 1);
    // A lone word is the password, as for redis-cli.
    const bool has_user = userinfo.find(':') != std::string_view::npos;
    const auto user = decode_userinfo(has_user ? take_until(userinfo, ':') : "");
    const auto password = decode_userinfo(userinfo);
    if (!user || !password) return fail("a % in the URL's user or password must be written %25");
    url.user = *user;
    url.password = *password;
  }

  const std::string_view authority = take_until(text, '/');
  const auto host = read_redis_host(host_of(authority));
  if (!host) return fail("the URL has no host name or IP address");
  url.host = *host;
  if (authority != host_of(authority)) url.port = port_of(authority).value_or(0);
  if (url.port == 0) return fail("the URL's port is not a number from 1 to 65535");
  const auto database = parse_number<unsigned>(text.empty() ? "0" : text);
  if (!database) return fail("only a database's number can follow the URL's host and port");
  url.database = *database;
  return url;
}

std::string RedisUrl::shown() const {
  return fmt::format("{}://{}:{}/{}", secure ? "rediss" : "redis",
                     host.find(':') == std::string::npos ? host : '[' + host + ']', port, database);
}

}  // namespace velocity
