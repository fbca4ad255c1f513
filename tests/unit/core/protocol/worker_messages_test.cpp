#include "core/protocol/worker_messages.h"

#include <gtest/gtest.h>

#include <random>
#include <vector>

#include "core/system/packets.h"

namespace velocity {
namespace {

using namespace std::string_view_literals;

constexpr ScriptRequest kRequest{.sequence = 7,
                                 .body_bytes = 3,
                                 .has_body = true,
                                 .secure = true,
                                 .remote_port = 50000,
                                 .server_port = 443,
                                 .method = "POST",
                                 .target = "/a.php/b?c",
                                 .protocol = "HTTP/1.1",
                                 .host = "example.test",
                                 .remote_address = "::1",
                                 .server_address = "127.0.0.1",
                                 .document_root = "/srv/www",
                                 .script_name = "/a.php",
                                 .path_info = "/b",
                                 .rewritten_query = "?d",
                                 .inline_body = "x\0y"sv,
                                 .request_id = "id-1"};

std::vector<Field> example_fields() { return {{"Cookie", "a=1"}, {"Cookie", "b=2"}, {"Last", ""}}; }

std::string encode(const ScriptRequest& request, const std::vector<Field>& fields) {
  std::string packet = "stale";
  EXPECT_TRUE(encode_script_request(request, fields, packet));
  return packet;
}

auto numbers_of(const ScriptRequest& r) {
  return std::tuple{r.sequence, r.body_bytes, r.has_body, r.secure, r.remote_port, r.server_port};
}

std::vector<std::string_view> texts_of(const ScriptRequest& r) {
  return {r.method,         r.target,         r.protocol,      r.host,
          r.remote_address, r.server_address, r.document_root, r.script_name,
          r.path_info,      r.inline_body,    r.request_id,    r.rewritten_query};
}

std::vector<Field> fields_of(ScriptRequest request) {
  std::vector<Field> fields;
  while (const auto field = take_field(request.packed_fields)) fields.push_back(*field);
  return fields;
}

// PHP takes these views for C strings.
bool is_terminated_within(std::string_view text, std::string_view packet) {
  return text.begin() >= packet.begin() && text.end() < packet.end() && *text.end() == '\0';
}

TEST(WorkerMessages, ARequestArrivesAsItWasSent) {
  const std::string packet = encode(kRequest, example_fields());
  const ScriptRequest decoded = decode_script_request(packet).value();
  EXPECT_EQ(numbers_of(decoded), numbers_of(kRequest));
  EXPECT_EQ(texts_of(decoded), texts_of(kRequest));
  EXPECT_EQ(fields_of(decoded), example_fields());
}

TEST(WorkerMessages, ABatchComesApartIntoItsRequests) {
  const std::string first = encode(kRequest, example_fields());
  const std::string second = encode({}, {});
  const std::string packet = first + second;
  std::string_view rest = packet;
  EXPECT_EQ(take_encoded_request(rest), first);
  EXPECT_EQ(take_encoded_request(rest), second);
  EXPECT_EQ(rest, "");
}

TEST(WorkerMessages, EverythingMayBeEmpty) {
  const std::string packet = encode({}, {});
  const ScriptRequest decoded = decode_script_request(packet).value();
  EXPECT_EQ(texts_of(decoded), texts_of({}));
  EXPECT_TRUE(fields_of(decoded).empty());
}

TEST(WorkerMessages, TheLargestRequestFitsASocketAndALargerOneIsRefused) {
  std::string target(kRequestPacketBytesMax - encode({}, {}).size(), 'x');
  std::string packet = encode({.target = target}, {});
  const auto [near, far] = make_packet_pair().value();
  EXPECT_EQ(send_packet(near.borrow(), packet, {}), static_cast<ssize_t>(kRequestPacketBytesMax));

  target += 'x';
  EXPECT_FALSE(encode_script_request({.target = target}, {}, packet));
}

TEST(WorkerMessages, APacketCutBeforeItsFieldsIsRefused) {
  const std::string packet = encode(kRequest, {});
  for (std::size_t bytes = 0; bytes < packet.size(); ++bytes) {
    EXPECT_FALSE(decode_script_request({packet.data(), bytes})) << bytes << " bytes";
  }
}

TEST(WorkerMessages, NoDamageLeadsOutsideThePacket) {
  for (unsigned seed = 0; seed < 5000; ++seed) {
    std::mt19937 random{seed};
    std::string packet = encode(kRequest, example_fields());
    packet[random() % packet.size()] = static_cast<char>(seed % 2 == 0 ? 0 : random());
    const auto decoded = decode_script_request(packet);
    if (!decoded) continue;

    std::vector<std::string_view> texts = texts_of(*decoded);
    for (const Field& field : fields_of(*decoded)) {
      texts.insert(texts.end(), {field.name, field.value});
    }
    for (const std::string_view text : texts) {
      ASSERT_TRUE(is_terminated_within(text, packet)) << "seed " << seed;
    }
  }
}

}  // namespace
}  // namespace velocity
