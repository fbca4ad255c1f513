// What no real client sends. session_test.cpp has OpenSSL as the peer.
#include "tls/record_layer.h"

#include <gtest/gtest.h>
#include <openssl/ssl.h>

namespace velocity::tls {
namespace {

using namespace std::string_view_literals;
using enum ContentType;

RecordCipher cipher_for(Direction direction) {
  return RecordCipher::make({.secret = {.bytes = {1, 2, 3}, .size = 32}}, direction).value();
}

class Link {
 public:
  std::string seal(const RecordCipher::Content& content) {
    std::string record;
    EXPECT_TRUE(client.seal(content, record));
    return record;
  }
  Read read(std::string_view input) { return server.read(input, buffer_); }
  // The description of the alert, or -1 if the server has none.
  int refusal_of(std::string_view input) {
    const bool has_failed = read(input).kind == Read::Kind::kFailure;
    const std::optional<Alert> alert = server.take_alert();
    return has_failed && alert ? alert->description : -1;
  }

  RecordCipher client = cipher_for(Direction::kSend);
  RecordLayer server{cipher_for(Direction::kReceive), cipher_for(Direction::kSend)};

 private:
  RecordBuffer buffer_{};
};

TEST(RecordLayer, NoChangedBitYieldsData) {
  const std::string record = Link{}.seal({kData, "text"});
  for (std::size_t bit = 0; bit < record.size() * 8; ++bit) {
    std::string changed = record;
    changed[bit / 8] = static_cast<char>(changed[bit / 8] ^ (1 << bit % 8));
    EXPECT_EQ(Link{}.read(changed + std::string(kMiB, '\0')).kind, Read::Kind::kFailure) << bit;
  }
}

TEST(RecordLayer, RefusesARepeatedRecord) {
  Link link;
  const std::string record = link.seal({kData, "once"});
  EXPECT_EQ(link.read(record).bytes, "once");
  EXPECT_EQ(link.refusal_of(record), SSL_AD_BAD_RECORD_MAC);
}

TEST(RecordLayer, RefusesAWrongHeaderWithoutWaitingForMore) {
  EXPECT_EQ(Link{}.refusal_of("\x17\3\3\x40\x12"sv), SSL_AD_RECORD_OVERFLOW);
  EXPECT_EQ(Link{}.refusal_of("\x17\3\3\0\0"sv), SSL_AD_BAD_RECORD_MAC);
  EXPECT_EQ(Link{}.refusal_of("\x15\3\3\0\2"sv), SSL_AD_UNEXPECTED_MESSAGE);
  EXPECT_EQ(Link{}.read("\x17\3\3\x40\x11"sv).kind, Read::Kind::kNeedMore);
}

TEST(RecordLayer, RefusesContentThatHasNoPlaceAfterTheHandshake) {
  for (const RecordCipher::Content& content :
       std::initializer_list<RecordCipher::Content>{{ContentType{0}, ""},
                                                    {ContentType{20}, "\1"},
                                                    {kHandshake, ""},
                                                    {kHandshake, "\1\0\0\0"sv},
                                                    {kHandshake, "\x18\0\0\1\2"sv},
                                                    {kHandshake, "\x18\0\0\1\0\x18"sv}}) {
    Link link;
    EXPECT_EQ(link.refusal_of(link.seal(content)), SSL_AD_UNEXPECTED_MESSAGE);
  }
  Link link;
  EXPECT_EQ(link.refusal_of(link.seal({kAlert, "\1"})), SSL_AD_DECODE_ERROR);
}

TEST(RecordLayer, AKeyUpdateMayComeInParts) {
  Link link;
  std::string input = link.seal({kHandshake, "\x18\0"sv});
  input += link.seal({kHandshake, "\0\1\0"sv});
  ASSERT_TRUE(link.client.update_key());
  EXPECT_EQ(link.read(input + link.seal({kData, "new"})).bytes, "new");
}

TEST(RecordLayer, NothingMayComeBetweenThoseParts) {
  Link link;
  const std::string part = link.seal({kHandshake, "\x18"});
  EXPECT_EQ(link.refusal_of(part + link.seal({kData, "data"})), SSL_AD_UNEXPECTED_MESSAGE);
}

TEST(RecordLayer, LimitsARunOfRecordsWithoutData) {
  Link link;
  for (int run = 0; run < 2; ++run) {
    EXPECT_EQ(link.read(link.seal({kData, "data"})).bytes, "data");
    for (unsigned i = 0; i < RecordLayer::kRecordsWithoutDataMax; ++i) {
      const std::string record = i % 2 == 0 ? link.seal({kData, ""}) : link.seal({kAlert, "\1Z"});
      EXPECT_EQ(link.read(record).kind, Read::Kind::kNeedMore);
    }
  }
  EXPECT_EQ(link.refusal_of(link.seal({kData, ""})), SSL_AD_UNEXPECTED_MESSAGE);
}

TEST(RecordLayer, AClientsErrorEndsWritingTooAndGetsNoAnswer) {
  Link link;
  EXPECT_EQ(link.read(link.seal({kAlert, "\1\x28"})).kind, Read::Kind::kFailure);
  EXPECT_FALSE(link.server.take_alert());
  std::string output;
  EXPECT_FALSE(link.server.write("data", output));
  EXPECT_EQ(output, "");
}

}  // namespace
}  // namespace velocity::tls
