#include "core/compression/encoder.h"

#include <gtest/gtest.h>

#include <random>

#include "core/compression/decoder.h"

namespace velocity {
namespace {

TEST(Encoder, EachFlushDecodesToAllInputSoFar) {
  for (unsigned seed = 0; seed < 12; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random{seed};
    const Coding coding = kCodings[seed % kCodings.size()];
    const auto effort = seed % 2 == 0 ? Encoder::Effort::kFast : Encoder::Effort::kThorough;
    const auto encoder = Encoder::create(coding, effort, std::nullopt);
    std::string plain;
    std::string coded;
    for (int left = 5; left >= 0; --left) {
      std::string piece(random() % (1U << random() % 19), '\0');
      for (char& c : piece) c = static_cast<char>(random() % (seed < 6 ? 256 : 4));
      encoder->encode(piece, left > 0 ? Encoder::Then::kFlush : Encoder::Then::kFinish, coded);
      plain += piece;

      std::string decoded;
      const bool is_whole = decode(coding, coded, [&](std::string_view part) {
        decoded += part;
        return true;
      });
      EXPECT_EQ(is_whole, left == 0);
      EXPECT_TRUE(decoded == plain);
    }
  }
}

}  // namespace
}  // namespace velocity
