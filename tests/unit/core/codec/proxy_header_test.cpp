#include "core/codec/proxy_header.h"

#include <gtest/gtest.h>

namespace velocity {
namespace {

using namespace std::string_literals;

std::string binary_header(const std::string& kind, const std::string& payload) {
  return "\r\n\r\n\0\r\nQUIT\n"s + kind + static_cast<char>(payload.size() >> 8) +
         static_cast<char>(payload.size()) + payload;
}

std::string describe_proxy_header(const std::string& header) {
  const auto parsed = parse_proxy_header(header + "GET");
  if (!parsed) return parsed.error().message;
  const auto& [size, client, server, secure] = parsed->value();
  EXPECT_EQ(size, header.size());
  for (std::size_t cut = 0; cut < size; ++cut) {
    EXPECT_EQ(parse_proxy_header(header.substr(0, cut)).value(), std::nullopt) << cut;
  }
  return fmt::format("{} {} {} {} {}", client.address, client.port, server.address, server.port,
                     secure);
}

TEST(ProxyHeader, Version1) {
  for (const auto& [header, expected] : std::vector<std::pair<std::string, std::string>>{
           {"PROXY TCP4 1.2.3.4 5.6.7.8 65535 80\r\n", "1.2.3.4 65535 5.6.7.8 80 false"},
           {"PROXY TCP6 2001:DB8:0::1 ::ffff:5.6.7.8 1 2\r\n", "2001:db8::1 1 5.6.7.8 2 false"},
           {"PROXY UNKNOWN anything\r\n", " 0  0 false"},
           {"PROXY UDP4 1.2.3.4 5.6.7.8 1 2\r\n", "its protocol is not TCP4 or TCP6"},
           {"PROXY TCP4 ::1 ::1 1 2\r\n", "an address or a port in it is malformed"},
           {"PROXY TCP4 1.2.3.4 5.6.7.8 1 65536\r\n", "an address or a port in it is malformed"},
           {"PROXY TCP4 1.2.3.4 5.6.7.8 1 2 3\r\n", "an address or a port in it is malformed"},
           {"PROXY UNKNOWN" + std::string(93, ' ') + "\r\n",
            "its line has no end within 107 bytes"},
           {"POST / HTTP/1.1\r\n", "it is missing"},
       }) {
    EXPECT_EQ(describe_proxy_header(header), expected) << header;
  }
}

TEST(ProxyHeader, Version2) {
  const std::string tcp4 = "\x21\x11";
  const std::string ends = "\1\2\3\4\5\6\7\10\xff\xfe\0\x50"s;
  for (const auto& [header, expected] : std::vector<std::pair<std::string, std::string>>{
           {binary_header(tcp4, ends), "1.2.3.4 65534 5.6.7.8 80 false"},
           {binary_header(tcp4, ends + "\4\0\0\x20\0\5\1\0\0\0\0"s),
            "1.2.3.4 65534 5.6.7.8 80 true"},
           {binary_header("\x20\x11", ends), " 0  0 false"},
           {binary_header("\x21\x31", std::string(216, 'a')), " 0  0 false"},
           {binary_header("\x21\x21", ends), "its addresses are cut short"},
           {binary_header(tcp4, ends + "\4\0\1"s), "an extension in it is cut short"},
           {binary_header("\x31\x11", ends), "its version or its command is unknown"},
           {binary_header(tcp4, std::string(kProxyHeaderBytesMax, '\0')), "it is over 16 KB"},
       }) {
    EXPECT_EQ(describe_proxy_header(header), expected);
  }
}

}  // namespace
}  // namespace velocity
