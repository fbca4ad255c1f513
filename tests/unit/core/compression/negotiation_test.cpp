#include <gtest/gtest.h>

#include "core/compression/coded_head.h"
#include "core/compression/entity_tags.h"
#include "core/compression/policy.h"

namespace velocity {
namespace {

std::string accepted(std::initializer_list<std::string_view> values) {
  RequestHead request;
  for (const std::string_view value : values) request.fields.push_back({"accept-encoding", value});
  std::string names;
  for (const Coding coding : AcceptedCodings{request}) names.append(coding_name(coding)) += ' ';
  return std::string{trim(names)};
}

TEST(AcceptedCodings, FollowTheWeights) {
  for (const auto& [field, expected] : std::vector<Field>{
           {"", ""},
           {"deflate, compress", ""},
           {"gzip, zstd, br", "br zstd gzip"},
           {"br;q=0.1, zstd;q=0.2, gzip;q=0.3", "gzip zstd br"},
           {"gzip, deflate, br", "br gzip"},
           {" GZip ,, ", "gzip"},
           {"x-gzip", "gzip"},
           {"gzipped, brr", ""},
           {"br;q=0.5, gzip;q=0.501", "gzip br"},
           {"br ; Q=0.000, gzip;q=1.", "gzip"},
           {"*", "br zstd gzip"},
           {"*, br;q=0", "zstd gzip"},
           {"*;q=0, gzip", "gzip"},
           {"identity", ""},
           {"identity;q=0", ""},
           {"gzip;q=0.5, identity", ""},
           {"gzip, identity", "gzip"},
           {"gzip;q=0.1, *;q=0.5", "br zstd"},
           {"gzip;q=nan, br;q=2", ""},
           {"gzip;q=, br;q=-1", ""},
       }) {
    EXPECT_EQ(accepted({field}), expected) << field;
  }
  EXPECT_EQ(accepted({}), "");
  EXPECT_EQ(accepted({"gzip", "br"}), "br gzip");
}

TEST(AcceptedCodings, ZstdIsTheFastestForAClientThatNamesItAmongItsBest) {
  for (const auto& [field, expected] : std::vector<Field>{
           {"gzip, br, zstd", "zstd"}, {"br, zstd;q=0.9", "br"}, {"*", "br"}, {"gzip", "gzip"}}) {
    const AcceptedCodings codings{{.fields = {{"Accept-Encoding", field}}}};
    EXPECT_EQ(coding_name(codings.fastest()), expected) << field;
  }
}

TEST(CompressionPolicy, KnowsTextTypes) {
  for (const char* type : {"text/html; charset=UTF-8", "TEXT/CSS", "application/json",
                           "application/ld+json;a=b", "image/svg+xml", "font/ttf"}) {
    EXPECT_TRUE(is_compressible_type(type)) << type;
  }
  for (const char* type : {"", "image/png", "font/woff2", "text/event-stream; charset=UTF-8",
                           "application/epub+zip", "application/zip; name=a+json"}) {
    EXPECT_FALSE(is_compressible_type(type)) << type;
  }
}

TEST(EntityTags, AMarkComesOffAgain) {
  EXPECT_EQ(mark_tag("\"a\"", Coding::kBrotli), "W/\"a+br\"");
  EXPECT_EQ(mark_tag("W/\"a\"", Coding::kBrotli), "W/\"a\"");
  for (const std::string_view tag : {"\"a\"", "a", "\"a+br\"", "\"\"", "\"a,b\""}) {
    for (const Coding coding : kCodings) {
      EXPECT_EQ(unmark_tags(mark_tag(tag, coding)), tag);
      EXPECT_EQ(mark_on(mark_tag(tag, coding), tag), coding);
    }
  }
  EXPECT_EQ(unmark_tags("\"x\", W/\"a+gzip\",W/\"b\""), "\"x\", \"a\",W/\"b\"");
  EXPECT_EQ(unmark_tags("\"a+br\", b+gzip"), "\"a\", b");
  EXPECT_EQ(unmark_tags("\"a+br,\", W/\"b+xz\", *"), std::nullopt);
  EXPECT_EQ(mark_on("W/\"a+br\"", "\"b\""), std::nullopt);
}

TEST(EntityTags, WebDavsIfLosesItsMarksAndNothingElse) {
  EXPECT_EQ(unmark_webdav_if(R"(</[a+br]> (<urn:x> [W/"a]+br"]) (Not ["b+gzip"] [W/"c"]))"),
            R"(</[a+br]> (<urn:x> ["a]"]) (Not ["b"] [W/"c"]))");
  for (const std::string_view unmarked : {"(<urn:a+br>)", "([", "([\"a", "<[a+br]", "([])"}) {
    EXPECT_EQ(unmark_webdav_if(unmarked), std::nullopt) << unmarked;
  }
}

TEST(CodedHead, NamesAcceptEncodingInVaryOnce) {
  for (const auto& [given, expected] : std::vector<Field>{{"Cookie", "Cookie, Accept-Encoding"},
                                                          {"accept-encoding", "accept-encoding"},
                                                          {"*", "*"}}) {
    const std::array fields{Field{"vary", given}};
    CodedHead rewritten;
    const ResponseHead head = rewritten.plain({.fields = fields});
    ASSERT_EQ(head.fields.size(), 1U);
    EXPECT_EQ(head.fields[0].value, expected);
  }
}

}  // namespace
}  // namespace velocity
